import assert from "node:assert/strict";
import { test } from "node:test";
import { Emulator } from "managed-agents-emulator";
import { ask, failureOf, playing, world } from "./harness.mjs";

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
  assert.match(covered, /Without mayRaise, /);
});

/** @param {string} message */
const idsIn = (message) => [...message.matchAll(/^Finding (\w+) /gm)].map(([, id]) => String(id));

test("a failure is the test's own error, with a plan that replays it", async () => {
  const options = { scenarios, maxFindings: 1 };
  const { message, status } = await failureOf(Emulator.explore(options, createWithoutRetries));
  const [, replay] = /Replay it with: EMULATOR_REPLAY=(\S+)$/m.exec(message) ?? [];
  assert.ok(replay, message);
  assert.equal(idsIn(message).length, 1);
  assert.match(message, /It raised \w*Error: /);
  assert.match(message, /last request came from test.exploring.test.mjs:\d+: return client\.beta/);

  let runs = 0;
  const replayed = Emulator.explore({ scenarios, replay }, async (emulator) => {
    runs++;
    await emulator.reset();
    await createWithoutRetries(emulator);
  });
  await assert.rejects(replayed, (/** @type {any} */ error) => error.status === status);
  assert.equal(runs, 1);
});

test("a failure has all findings, and passes once they are known or skipped", async () => {
  /** @param {Emulator} emulator */
  async function twoBugs({ client }) {
    const once = { maxRetries: 0 };
    const agent = await client.beta.agents.retrieve("lead", {}, once).catch(() => undefined);
    assert.ok(agent);
    const place = await client.beta.environments.retrieve("env", {}, once).catch(() => undefined);
    assert.ok(place);
  }
  const options = { scenarios, runs: 4, skip: ["429", "529", "dropped"] };
  const { message } = await failureOf(Emulator.explore(options, twoBugs));
  const known = idsIn(message);
  assert.equal(known.length, 2, message);
  assert.match(await Emulator.explore({ ...options, known }, twoBugs), /Known, and still there/);

  const plans = [...message.matchAll(/EMULATOR_REPLAY=(\S+)/g)].map(([, plan]) => plan).join();
  const skip = [...options.skip, plans];
  assert.match(await Emulator.explore({ ...options, skip }, twoBugs), /skipped: .*500@/);
});

test("an exploration that has shown nothing fails", async () => {
  await assert.rejects(
    Emulator.explore({}, () => 0),
    /made no request/,
  );
  const replay = "500@request/agents.list/1";
  await assert.rejects(Emulator.explore({ scenarios, replay }, createWithoutRetries), /met none/);
});

test("nothing is made to go wrong in the cleanup, whose error fails the run", async () => {
  const options = { scenarios, replay: "500@request/sessions.create" };
  /** @type {Emulator} */
  let latest;
  /** @param {Emulator} emulator */
  const body = (emulator) => createWithoutRetries((latest = emulator)).catch(() => undefined);
  await Emulator.explore({ ...options, afterEach: () => createWithoutRetries(latest) }, body);
  const afterEach = () => Promise.reject(new RangeError("untidy"));
  await assert.rejects(Emulator.explore({ ...options, afterEach }, body), RangeError);
});

test("what a function throws is forgiven only after a fatal choice", async () => {
  /** @param {string} replay */
  function explore(replay) {
    return Emulator.explore({ scenarios, replay, mayRaise: RangeError }, async (emulator) => {
      await emulator.agent("lead", () => assert.fail("unforeseen"));
      await emulator.client.beta.sessions.events.send((await ask(emulator)).id, {
        events: [{ type: "user.message", content: [{ type: "text", text: "Again" }] }],
      });
      await emulator.waitFor("session.status_idle");
    });
  }
  assert.match(await explore("exhausted@model/primary/1"), /replay passed/);
  await assert.rejects(explore("500@request/sessions.create/1"), /unforeseen/);
});

test("a check that needs no assertion is a warning, which failOn can name", async (t) => {
  const warn = t.mock.method(process, "emitWarning", () => undefined);
  /** @param {Emulator} emulator */
  async function leaking(emulator) {
    const { id } = await createWithoutRetries(emulator);
    await emulator.client.beta.sessions.delete(id, {}, { maxRetries: 0 }).catch(() => undefined);
  }
  const options = { scenarios, runs: 4, skip: "request/sessions.create" };
  await Emulator.explore(options, leaking);
  const codes = warn.mock.calls.map((call) => Object(call.arguments[1]).code);
  assert.ok(codes.includes("leaked_session"), codes.join());
  const strict = { ...options, failOn: "leaked_session", maxFindings: 1 };
  await assert.rejects(Emulator.explore(strict, leaking), /Finding \w+ leaked_session/);
});

test("an exploration that is cut off says why, and how far it has come", async () => {
  const never = () => new Promise(() => undefined);
  const late = Emulator.explore({ testTimeoutMs: 50 }, never);
  await assert.rejects(late, /does not fit into 50 ms; raise "testTimeoutMs"[^]*Interrupted\./);

  const stop = new AbortController();
  const stopped = Emulator.explore({ signal: stop.signal }, () => stop.abort(new RangeError("No")));
  await assert.rejects(stopped, { name: "RangeError", message: /Interrupted\./ });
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

test("an option that cannot be right is refused", async () => {
  await assert.rejects(Emulator.explore({ known: "it" }, ask), /expected the id of a finding/);
  const mayRaise = /** @type {any} */ ("Error");
  await assert.rejects(Emulator.explore({ mayRaise }, ask), /a class of error in "mayRaise"/);
  await assert.rejects(Emulator.explore({ skip: ["stal"] }, ask), /did you mean "stall"/);
});
