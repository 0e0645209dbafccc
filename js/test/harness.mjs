import { Emulator } from "managed-agents-emulator";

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
