// The end of a test: what the server's judge says, and the report that goes with any failure.

const { Control, EmulatorError, shown } = require("./control.cjs");
const { lasting } = require("./worker.cjs");

/**
 * @import { Finding } from "../types/data.cjs"
 * @import { Handle, TestOptions } from "../types/handle.cjs"
 */

// A test that missed its fault or its scenario has not tested what it set out to.
const ALWAYS_SHOWN = ["unused_fault", "unused_match"];
/** @type {Set<string>} Any other warning is a habit of the client, which each test would repeat. */
const shownCodes = lasting("warnings", () => new Set());

/**
 * @typedef {object} Judgement
 * @property {unknown[]} thrown By an agent's function, which is then the cause of all else.
 * @property {string} problems Why the test fails, even if it has swallowed every sign of that.
 * @property {string} report
 */

/**
 * Look at the world for the last time, and close it.
 *
 * @param {Handle} emulator
 * @param {TestOptions["failOn"]} [failOn]
 */
async function judge(emulator, failOn = []) {
  /** @type {Judgement} */
  const judgement = { thrown: [], problems: "", report: "" };
  try {
    const world = new Control(emulator.url, emulator.apiKey);
    /** @type {{ failures: Finding[], warnings: Finding[] }} */
    const { failures, warnings } = await world.call("POST", "judgement", {
      fail_on: [failOn].flat(),
    });
    judgement.problems = failures
      .map(({ code, message }) => `emulator: ${code}: ${message}`)
      .join("\n");
    warnings.forEach(show);
    judgement.report = await emulator.report();
  } catch (error) {
    judgement.problems = /** @type {Error} */ (error).message;
  }
  await emulator.close().catch((/** @type {unknown} */ error) => judgement.thrown.push(error));
  return judgement;
}

/** @param {Finding} warning */
function show({ code, message }) {
  if (shownCodes.has(code) && !ALWAYS_SHOWN.includes(code)) return;
  shownCodes.add(code);
  process.emitWarning(message, { type: "EmulatorWarning", code });
}

/**
 * @template {Handle} E
 * @template T
 * @param {E} emulator
 * @param {TestOptions["failOn"]} failOn
 * @param {(emulator: E) => T | Promise<T>} test
 */
async function runTest(emulator, failOn, test) {
  const [outcome] = await Promise.allSettled([(async () => await test(emulator))()]);
  const { thrown, problems, report } = await judge(emulator, failOn);
  if (thrown.length > 0) throw withReport(thrown[0], report);
  if (outcome.status === "rejected") throw withReport(outcome.reason, report);
  if (problems) throw withReport(new EmulatorError(problems), report);
  return outcome.value;
}

/**
 * The same error, so that the runner still shows its line and its diff.
 *
 * @param {unknown} thrown
 * @param {string} report
 */
function withReport(thrown, report) {
  const isError = typeof Object(thrown).stack === "string" && Object.isExtensible(thrown);
  const error = isError ? /** @type {Error} */ (thrown) : new EmulatorError(shown(thrown));
  const message = `${error.message}\n\nemulator:\n${report}`;
  const stack = error.stack?.replace(error.message || /$/m, () => message);
  return Object.defineProperties(error, {
    message: { value: message, writable: true, configurable: true },
    stack: { value: stack, writable: true, configurable: true },
  });
}

module.exports = { judge, runTest, withReport };
