import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Emulator } from "managed-agents-emulator";
import { ask, failureOf, playing, scratchFolder, world } from "./harness.mjs";

const scenarios = [playing({ say: "The lead's own words" })];

/** @param {Emulator} emulator */
async function failing(emulator) {
  await ask(emulator);
  throw new RangeError("the test's own error");
}

/** @param {Promise<unknown>} run */
async function reportOf(run) {
  const { message } = await failureOf(run);
  const [, file] = /^The report is in (.+)$/m.exec(message) ?? [];
  assert.ok(file, message);
  return { file, html: readFileSync(file, "utf8") };
}

test("each failed test gets a file with its error and its world, and a pass gets none", async (t) => {
  const reports = path.join(scratchFolder(t), "new", "reports");
  await Emulator.run({ scenarios, reports }, ask);
  assert.ok(!existsSync(reports));

  for (let i = 0; i < 2; i++) {
    const { file, html } = await reportOf(Emulator.run({ scenarios, reports }, failing));
    assert.match(path.basename(file), /^test-reports-test-mjs-\d+-/);
    assert.ok(html.includes("RangeError: the test's own error"));
    assert.ok(html.includes("The lead's own words"));
  }
  assert.equal(readdirSync(reports).length, 2);
});

test("a variable names the folder too, and a function's error is in the report", async (t) => {
  process.env.AGENTS_EMULATOR_REPORTS = scratchFolder(t);
  t.after(() => delete process.env.AGENTS_EMULATOR_REPORTS);
  const run = Emulator.run({ scenarios, title: "../a/b \ud800" }, async (emulator) => {
    await emulator.agent("lead", () => assert.fail("in a function"));
    await ask(emulator);
  });
  const { file, html } = await reportOf(run);
  assert.equal(path.dirname(file), process.env.AGENTS_EMULATOR_REPORTS);
  assert.ok(html.includes("[ERR_ASSERTION]: in a function"));
});

test("an exploration's report has its findings", async (t) => {
  const options = { scenarios, reports: scratchFolder(t), replay: "500@request/agents.list" };
  const { html } = await reportOf(
    Emulator.explore(options, ({ client }) => client.beta.agents.list({}, { maxRetries: 0 })),
  );
  assert.ok(html.includes(`EMULATOR_REPLAY=${options.replay}`));
});

test("a folder that cannot be one is refused before the test", async () => {
  const reports = path.join(import.meta.filename, "reports");
  await assert.rejects(Emulator.run({ reports }, failing), /reports\.test\.mjs is not a folder/);
  await assert.rejects(Emulator.explore({ reports: "" }, failing), /a path in "reports"/);
});

test("a verdict writes its report either way, and replaces only a report", async (t) => {
  const emulator = await world(t, { scenarios: [playing({ report: "Hi" })] });
  const report = path.join(scratchFolder(t), "verdict.html");
  const verdict = () => emulator.verdict({ scope: "world", report });

  writeFileSync(report, "<!doctype html>\nMine");
  await assert.rejects(verdict(), /cannot write the report .*: it exists, and is not a report/);
  assert.equal(readFileSync(report, "utf8"), "<!doctype html>\nMine");

  writeFileSync(report, "");
  await verdict();
  assert.doesNotMatch(readFileSync(report, "utf8"), /nobody to report to/);
  await ask(emulator);
  await assert.rejects(verdict(), /nobody to report to/);
  assert.match(readFileSync(report, "utf8"), /nobody to report to/);
});
