import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

/**
 * Each test's failure messages, by its name. Both runners report in one format.
 *
 * @param {string[]} command
 */
function failuresOf(...command) {
  const env = {
    ...process.env,
    ANTHROPIC_AUTH_TOKEN: "real",
    AGENTS_EMULATOR_URL: "",
    NO_COLOR: "1",
  };
  const { stdout, stderr } = spawnSync("npx", ["--no", "--", ...command], {
    env,
    encoding: "utf8",
  });
  assert.ok(stdout.startsWith("{"), stdout + stderr);
  /** @type {Record<string, string>} */
  const failures = {};
  for (const file of JSON.parse(stdout).testResults) {
    assert.ok(command[0] === "jest" || !file.message, file.message);
    for (const each of file.assertionResults) failures[each.fullName] = each.failureMessages.join();
  }
  return failures;
}

test("under Vitest, each failure has its cause and the report", () => {
  const failures = failuresOf("vitest", "run", "--root", "test/runners", "--reporter", "json");
  const passing = Object.entries(failures).filter(([name]) => name.startsWith("passing"));
  assert.deepEqual(
    passing.map(([, failure]) => failure),
    ["", "", "", ""],
  );

  const expected = {
    "scenario error": /nobody to report to[^]*session\.error/,
    assertion: /to be 'another'[^]*waiting for a user\.custom_tool_result/,
    "forgotten answer": /^(?![^]*timed out)[^]*stuck: [^]*waiting for a user\.custom_tool_result/,
    "missing key": /concurrent tests get no key/,
    timeout: /waiting for a user\.custom_tool_result/,
  };
  for (const [name, pattern] of Object.entries(expected)) {
    assert.match(failures[`failing ${name}`] ?? "", pattern);
  }
});

test("under Jest with CommonJS, the files of one worker share a server", () => {
  const failures = failuresOf("jest", "--json", "--runInBand", "--testRegex", "\\.jest\\.cjs$");
  assert.deepEqual([failures["first passing"], failures["second passing"]], ["", ""]);
  const [, url] =
    /Received: "(http:.*)"\n\nemulator:\n/.exec(failures["first failing"] ?? "") ?? [];
  assert.ok(url && failures["second failing"]?.includes(url), JSON.stringify(failures));
});
