import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Emulator } from "managed-agents-emulator";
import { answer, ask, playing } from "./harness.mjs";

test("a test that passes gives its result", async () => {
  const result = await Emulator.run({ scenarios: [playing({ say: "Hi" })] }, async (emulator) => {
    await ask(emulator);
    return await answer(emulator);
  });
  assert.equal(result, "Hi");
});

test("a scenario error fails a test that has passed", async () => {
  const run = Emulator.run({ scenarios: [playing({ report: "Hi" })] }, ask);
  await assert.rejects(run, /scenario_error: .*nobody to report to/);
});

test("a warning fails a test only if failOn names it", async () => {
  const scenarios = [playing({ tool: "lookup" })];
  await Emulator.run({ scenarios, failOn: ["late_stream"] }, ask);
  await assert.rejects(
    Emulator.run({ scenarios, failOn: "all" }, ask),
    /emulator: unanswered_call: /,
  );
  await assert.rejects(
    Emulator.run({ failOn: "al" }, () => 0),
    /did you mean "all"/,
  );
});

test("any other warning is shown once", async (t) => {
  const warn = t.mock.method(process, "emitWarning", () => undefined);
  for (const name of ["first", "second"]) {
    await Emulator.run({ scenarios: [playing({ hold: name })] }, async (emulator) => {
      await ask(emulator);
      await emulator.waitHeld(name);
    });
  }
  assert.deepEqual(
    warn.mock.calls.map((call) => call.arguments[1]),
    [{ type: "EmulatorWarning", code: "left_running" }],
  );
});

test("a fault that never fired is a warning of the process", async () => {
  const warned = once(process, "warning");
  const faults = [{ request: "sessions.delete", status: 500 }];
  await Emulator.run({ scenarios: [playing("think")], faults }, ask);
  assert.match((await warned)[0].message, /the fault on sessions.delete never fired/);
});

test("so is a scenario that no session has matched", async () => {
  const warned = once(process, "warning");
  const missed = { name: "missed", extends: "scenario", match: { message: "Never" } };
  await Emulator.run({ scenarios: [playing("think")] }, async (emulator) => {
    await emulator.load(missed);
    await ask(emulator);
  });
  assert.match((await warned)[0].message, /"missed"/);
});

for (const thrown of [new RangeError("$& off"), new Error(), new DOMException("gone"), "text"]) {
  test(`a test that throws ${String(thrown)} fails with that and the report`, async () => {
    const run = Emulator.run({ scenarios: [playing({ tool: "lookup" })] }, async (emulator) => {
      await ask(emulator);
      throw thrown;
    });
    const said = typeof thrown === "string" ? thrown : thrown.message;
    await assert.rejects(run, (/** @type {Error} */ error) => {
      assert.ok(typeof thrown === "string" || error === thrown);
      assert.ok(error.message.startsWith(`${said}\n\nemulator:\nsession sesn_`));
      assert.ok(error.stack?.includes(error.message));
      return true;
    });
  });
}
