import assert from "node:assert/strict";
import { test } from "node:test";
import { Emulator } from "managed-agents-emulator";
import { ask, playing, world } from "./harness.mjs";

const scenarios = [playing({ say: "Hi" })];

/** @param {Emulator} emulator */
function createWithoutRetries({ client }) {
  return client.beta.sessions.create({ agent: "lead", environment_id: "env" }, { maxRetries: 0 });
}

test("a pass says what it has covered, and each run has had its own world", async () => {
  const keys = new Set();
  const covered = await Emulator.explore({ scenarios, runs: 3 }, async (emulator) => {
    keys.add(emulator.apiKey);
    await emulator.client.beta.agents.retrieve("lead", {}, { maxRetries: 5 });
  });
  assert.match(covered, new RegExp(`\\b${keys.size} runs`));
  assert.ok(keys.size > 1);
});

test("a failure is the test's own error, with a plan that replays it", async () => {
  const { message, status } = await Emulator.explore({ scenarios }, createWithoutRetries).then(
    assert.fail,
    (error) => error,
  );
  const [, replay] = /Replay it with: EMULATOR_REPLAY=(\S+)$/.exec(message) ?? [];
  assert.ok(replay, message);

  let runs = 0;
  const replayed = Emulator.explore({ scenarios, replay }, async (emulator) => {
    runs++;
    await emulator.reset();
    await createWithoutRetries(emulator);
  });
  await assert.rejects(replayed, (/** @type {any} */ error) => error.status === status);
  assert.equal(runs, 1);
});

test("a test that outlasts its hang is left behind, and the server's verdict is spared", async (t) => {
  const options = { scenarios: [playing({ tool: "lookup" })], stuck_after: "300ms" };
  const hanging = Emulator.explore(options, async (emulator) => {
    await ask(emulator);
    await new Promise(() => undefined);
  });
  await assert.rejects(hanging, /stuck: [^]*waiting for a user\.custom_tool_result/);
  assert.doesNotMatch(await (await world(t)).verdict().catch(String), /stuck: /);
});

test("after a fatal choice a test may throw what it names, but may fail no assertion", async () => {
  /** @param {() => unknown} end */
  function exhausted(end) {
    const options = { scenarios, replay: "exhausted@model", mayRaise: Error };
    return Emulator.explore(options, async (emulator) => {
      await ask(emulator);
      await emulator.waitFor("session.status_idle");
      await end();
    });
  }
  assert.match(await exhausted(() => Promise.reject(new Error("No answer"))), /replay passed/);
  await assert.rejects(exhausted(assert.fail), { name: "AssertionError" });
});

test("a search that is not deep fails no request", async () => {
  const options = { scenarios, runs: 3, deep: false, cuts: true };
  await Emulator.explore(options, createWithoutRetries);
  await assert.rejects(
    Emulator.explore({ ...options, cuts: /** @type {any} */ ([]) }, ask),
    /cuts/,
  );
});

test("an unknown kind gets the nearest", async () => {
  await assert.rejects(Emulator.explore({ skip: ["stal"] }, ask), /did you mean "stall"/);
});
