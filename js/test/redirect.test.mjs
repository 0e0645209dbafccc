// `runners/redirect.vitest.mts` has the ways to build a client. These are `Emulator.run`'s own cases.

import Anthropic from "@anthropic-ai/sdk";
import assert from "node:assert/strict";
import { once } from "node:events";
import https from "node:https";
import { test } from "node:test";
import { Emulator } from "managed-agents-emulator";
import { ask, decoy, playing, world } from "./harness.mjs";

/** @param {Emulator} emulator */
async function listed(emulator) {
  return (await emulator.requests("models.list")).length;
}

test("only the requests inside a run are redirected, each to the world of its own run", async (t) => {
  const { url, heard } = await decoy(t);
  const client = new Anthropic({ baseURL: url, apiKey: "real" });
  const before = { ...process.env };
  const runs = [1, 2, 3].map((count) =>
    Emulator.run({}, async (emulator) => {
      for (let i = 0; i < count; i++) await client.models.list();
      return await listed(emulator);
    }),
  );
  assert.deepEqual(await Promise.all(runs), [1, 2, 3]);
  assert.deepEqual({ ...process.env }, before);
  await client.get("/after");
  assert.deepEqual(heard, ["/after"]);
});

test("a request over TLS is redirected too", async (t) => {
  const { url } = await decoy(t);
  await Emulator.run({}, async (emulator) => {
    const { hostname, port } = new URL(url);
    const headers = { "Anthropic-Version": "2023-06-01" };
    const request = https.request({ hostname, port, path: "/v1/models", headers }).end();
    (await once(request, "response"))[0].resume();
    assert.equal(await listed(emulator), 1);
  });
});

test("work that a test leaves behind is refused", async (t) => {
  const { url, heard } = await decoy(t);
  const client = new Anthropic({ baseURL: url, apiKey: "real" });
  const later = new EventTarget();
  const { left } = await Emulator.run({}, () => ({
    left: once(later, "go").then(() => client.models.list()),
  }));
  later.dispatchEvent(new Event("go"));
  await assert.rejects(left, /401.*a test that has ended/);
  assert.deepEqual(heard, []);
});

test("a run that was left behind in its hang does not reach a later test", async () => {
  const options = { scenarios: [playing({ tool: "lookup" })], stuck_after: "100ms" };
  const later = new EventTarget();
  /** @type {Promise<unknown>} */
  let left = Promise.resolve();
  const hanging = Emulator.explore(options, async (emulator) => {
    await ask(emulator);
    await (left = once(later, "go").then(() => emulator.client.models.list()));
  });
  await assert.rejects(hanging, /stuck/);
  await Emulator.run({}, async () => {
    later.dispatchEvent(new Event("go"));
    await assert.rejects(left, /a test that has ended/);
  });
});

test("a client does not bring its freed world back", async (t) => {
  const freed = await world(t);
  await freed.close();
  await assert.rejects(freed.client.models.list(), /has been freed/);
  assert.ok((await (await world(t)).worlds()).every(({ name }) => name !== freed.apiKey));
});

test("the client of an outer test keeps its world", () =>
  Emulator.run({}, (outer) =>
    Emulator.run({}, async (inner) => {
      await outer.client.withOptions({ maxRetries: 0 }).models.list();
      assert.deepEqual([await listed(outer), await listed(inner)], [1, 0]);
    }),
  ));

test("a worker keeps the key that its world has issued, with its limits", () => {
  const environments = [{ id: "env", config: { type: "self_hosted" } }];
  return Emulator.run({ scenarios: [{ environments }] }, async (emulator) => {
    const worker = new Anthropic({ authToken: await emulator.environmentKey("env") });
    await worker.beta.environments.work.poll("env");
    await assert.rejects(worker.beta.agents.list(), /40[13]/);
  });
});

test("a later test has the agent that an earlier one made, but not its session", async () => {
  const { agent, session } = await Emulator.run(
    { scenarios: [playing("think")] },
    async (emulator) => ({
      agent: await emulator.client.beta.agents.create({ name: "kept", model: "claude-opus-5" }),
      session: await ask(emulator),
    }),
  );
  await Emulator.run({}, async ({ client }) => {
    assert.equal((await client.beta.agents.retrieve(agent.id)).name, "kept");
    await assert.rejects(client.beta.sessions.retrieve(session.id), { status: 404 });
  });
});

test("passthrough takes only URLs", async () => {
  const run = Emulator.run({ passthrough: ["localhost:4000"] }, () => 0);
  await assert.rejects(run, /expected a URL .* in "passthrough", not "localhost:4000"/);
});
