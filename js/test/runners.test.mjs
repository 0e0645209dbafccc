import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { decoy, scratchFolder } from "./harness.mjs";

/** @import { TestContext } from "node:test" */

const EXPIRED = JSON.stringify({
  type: "oauth_token",
  access_token: "real",
  refresh_token: "real",
  expires_at: 1,
});

/**
 * A folder with a profile whose token is due for a refresh.
 *
 * @param {TestContext} t
 * @param {string} url
 */
function profileFor(t, url) {
  const folder = scratchFolder(t);
  const config = { base_url: url, authentication: { type: "user_oauth", client_id: "id" } };
  for (const [name, text] of Object.entries({
    configs: JSON.stringify(config),
    credentials: EXPIRED,
  })) {
    mkdirSync(path.join(folder, name), { mode: 0o700 });
    writeFileSync(path.join(folder, name, "default.json"), text, { mode: 0o600 });
  }
  return folder;
}

/**
 * Each test's failure messages, by its name, on a machine whose credentials lead to a decoy.
 * Both runners report in one format.
 *
 * @param {TestContext} t
 * @param {string[]} command
 */
async function run(t, ...command) {
  const { url, heard } = await decoy(t);
  const env = {
    ...process.env,
    DECOY_URL: url,
    ANTHROPIC_API_KEY: "real",
    ANTHROPIC_AUTH_TOKEN: "real",
    ANTHROPIC_AWS_BASE_URL: url,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_CONFIG_DIR: profileFor(t, url),
    ANTHROPIC_LOG: "error",
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
    AGENTS_EMULATOR_REPORTS: scratchFolder(t),
    AGENTS_EMULATOR_URL: "",
    NO_COLOR: "1",
  };
  const { stdout, stderr } = await promisify(execFile)("npx", ["--no", "--", ...command], {
    env,
  }).catch((error) => error);
  const stored = readFileSync(path.join(env.ANTHROPIC_CONFIG_DIR, "credentials/default.json"));
  assert.equal(String(stored), EXPIRED);
  assert.ok(stdout.startsWith("{"), stdout + stderr);
  /** @type {Record<string, string>} */
  const failures = {};
  for (const file of JSON.parse(stdout.split("\n", 1)[0]).testResults) {
    if (command[0] !== "jest" && file.message) failures.file = file.message;
    for (const each of file.assertionResults) failures[each.fullName] = each.failureMessages.join();
  }
  const reports = readdirSync(env.AGENTS_EMULATOR_REPORTS)
    .map((name) => name.replace(/-\w+\.html$/, ""))
    .sort();
  return { failures, reports, heard: heard.map((each) => each.replace("/v1/alone/", "")).sort() };
}

const VITEST = ["vitest", "run", "--root", "test/runners", "--reporter", "json"];

test("under Vitest, the developer's URL hears only what is to be left alone", async (t) => {
  const { failures, heard } = await run(t, ...VITEST, "redirect");
  assert.deepEqual(
    Object.entries(failures).filter(([, failure]) => failure),
    [],
  );
  assert.deepEqual(heard, ["concurrent", "gateway", "passthrough", "suite", "test", "traffic"]);
});

test("under Vitest, each failure has its cause and the report", async (t) => {
  const junit = path.join(scratchFolder(t), "junit.xml");
  const toJunit = ["--reporter", "junit", `--outputFile.junit=${junit}`];
  const { failures, reports } = await run(t, ...VITEST, ...toJunit, "fixture");
  const passing = Object.entries(failures).filter(([name]) => name.startsWith("passing"));
  assert.deepEqual(
    passing.map(([, failure]) => failure),
    ["", "", "", "", ""],
  );

  const expected = {
    "scenario error": /nobody to report to[^]*session\.error/,
    "late fixture": /nobody to report to/,
    "late callback": /nobody to report to/,
    "late hook afterEach": /nobody to report to/,
    "soft assertion": /^AssertionError: expected 'lost' to be 'found'[^]*EMULATOR_REPLAY=\S+\n/,
    "long exploration": /^(?![^]*timed out)[^]*does not fit into 3000 ms[^]*Interrupted\./,
    assertion: /to be 'another'[^]*waiting for a user\.custom_tool_result/,
    "forgotten answer": /^(?![^]*timed out)[^]*stuck: [^]*waiting for a user\.custom_tool_result/,
    timeout: /waiting for a user\.custom_tool_result/,
  };
  for (const [name, pattern] of Object.entries(expected)) {
    assert.match(failures[`failing ${name}`] ?? "", pattern);
  }

  assert.match(failures.file ?? "", /The report is in /); // That of the hook which has failed.
  const ofTests = Object.keys(expected).map((name) => `-failing-${name.replaceAll(" ", "-")}`);
  assert.deepEqual(reports, ["", ...ofTests].map((end) => `fixture-vitest-mts${end}`).sort());

  const texts = readFileSync(junit, "utf8").match(/(?<=<failure [^>]*>)[^<]*/g) ?? [];
  for (const pattern of [
    /Finding \w+ failed_assertion[^]*came from \S*fixture\.vitest\.mts:\d+: const found = [^]*EMULATOR_REPLAY=/,
    /waiting for a user\.custom_tool_result[^]*The report is in /,
  ]) {
    assert.match(texts.find((text) => pattern.test(text)) ?? texts.join(), pattern);
  }
});

test("under Jest, requests are redirected, and the files of one worker share a server", async (t) => {
  const { failures, reports, heard } = await run(
    t,
    "jest",
    "--json",
    "-i",
    "--testRegex",
    "\\.jest\\.cjs$",
  );
  const failed = Object.entries(failures).filter(([, failure]) => failure);
  assert.deepEqual(
    failed.map(([name]) => name).sort(),
    ["first failing", "second failing"],
    failed.join(),
  );
  assert.deepEqual(heard, ["first", "second"]);
  assert.deepEqual(
    reports,
    ["first", "second"].map((name) => `test-runners-${name}-jest-cjs-${name}-failing`),
  );
  const [, url] =
    /Received: "(http:.*)"\n\nemulator:\n/.exec(failures["first failing"] ?? "") ?? [];
  assert.ok(url && failures["second failing"]?.includes(url), JSON.stringify(failures));
});
