import { Emulator } from "managed-agents-emulator";
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";

/** @import { Json, StartOptions } from "managed-agents-emulator" */

export const LOOKUP = {
  type: "custom",
  name: "lookup",
  description: "Looks a thing up.",
  input_schema: { type: "object" },
};

/**
 * A world that is closed when the test ends.
 *
 * @param {import("node:test").TestContext} test
 * @param {StartOptions} [options]
 */
export async function world(test, options) {
  const emulator = await Emulator.start({
    folder: new URL("scenarios", import.meta.url),
    ...options,
  });
  test.after(() => emulator.close());
  return emulator;
}

/**
 * @param {Promise<unknown>} run
 * @returns {Promise<Error & Json>}
 */
export function failureOf(run) {
  return run.then(
    () => assert.fail("it has passed"),
    (error) => error,
  );
}

/**
 * An empty folder that is removed when the test ends.
 *
 * @param {import("node:test").TestContext} test
 */
export function scratchFolder(test) {
  const folder = mkdtempSync(path.join(tmpdir(), "kit-"));
  test.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/**
 * A server on loopback that stands for the real API, and the paths that it has been asked for.
 *
 * @param {import("node:test").TestContext} test
 */
export async function decoy(test) {
  /** @type {string[]} */
  const heard = [];
  const server = createServer((request, response) => {
    heard.push(String(request.url));
    response.setHeader("content-type", "application/json").end("{}");
  });
  server.on("connect", (request, socket) => {
    heard.push(`a tunnel to ${request.url}`);
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, heard };
}

/**
 * A scenario whose one agent, `lead`, takes these steps.
 *
 * @param {(string | Json)[]} script
 */
export function playing(...script) {
  const lead = { id: "lead", config: { tools: [LOOKUP] }, script };
  return { timing: "instant", environments: ["env"], agents: { lead } };
}

/** @param {Emulator} emulator */
export function ask(emulator, text = "Go") {
  return emulator.client.beta.sessions.create({
    agent: "lead",
    environment_id: "env",
    initial_events: [{ type: "user.message", content: [{ type: "text", text }] }],
  });
}

/**
 * @param {Emulator} emulator
 * @param {string} [session]
 */
export async function answer(emulator, session) {
  return (await emulator.waitFor("agent.message", { session })).content[0].text;
}
