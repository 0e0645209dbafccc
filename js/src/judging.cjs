// The end of a test: what the server's judge says, and the report that goes with any failure.

const { Control, EmulatorError, plainText, shown } = require("./control.cjs");
const { saveReport } = require("./reports.cjs");
const { lasting } = require("./worker.cjs");

/**
 * @import { Finding } from "../types/data.cjs"
 * @import { TestOptions } from "../types/handle.cjs"
 * @import { Handle } from "./handle.cjs"
 * @import { Destination } from "./reports.cjs"
 *
 * @typedef {object} Terms
 * @property {TestOptions["failOn"]} [failOn]
 * @property {Destination} [destination]
 * @property {string[]} [unshown] The codes of warnings that mean nothing in this world.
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
 * @param {Terms} terms
 * @param {unknown[]} errors With which the test has failed by itself.
 */
async function judge(emulator, { failOn = [], destination, unshown = [] }, errors) {
  /** @type {Judgement} */
  const judgement = { thrown: [], problems: "", report: "" };
  const world = new Control(emulator.url, emulator.apiKey);
  /** @param {unknown} error */
  const noteThrown = (error) => judgement.thrown.push(error);
  try {
    /** @type {{ failures: Finding[], warnings: Finding[] }} */
    const { failures, warnings } = await world.call("POST", "judgement", {
      fail_on: [failOn].flat(),
    });
    judgement.problems = failures
      .map(({ code, message }) => `emulator: ${code}: ${message}`)
      .join("\n");
    warnings.filter(({ code }) => !unshown.includes(code)).forEach(showWarning);
    judgement.report = await emulator.report();
  } catch (error) {
    judgement.problems = /** @type {Error} */ (error).message;
  }
  await emulator.stopFunctions().catch(noteThrown);

  const causes = [...judgement.thrown, ...errors].map(failureText);
  const failure = plainText([...causes, judgement.problems].filter(Boolean).join("\n\n"));
  if (destination && failure) {
    const html = world.call("POST", "report.html", { title: destination.title, failure });
    judgement.report = `${judgement.report.trimEnd()}\n\n${await saveReport(destination, html)}`;
  }
  await emulator.close().catch(noteThrown);
  return judgement;
}

/**
 * Vitest keeps an error as plain data, and a stack may have been taken before its message was set.
 *
 * @param {unknown} thrown
 */
function failureText(thrown) {
  const { message, stack } = Object(thrown);
  if (typeof stack !== "string") return shown(thrown) || "Error";
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

/** @param {Finding} warning */
function showWarning({ code, message }) {
  if (shownCodes.has(code) && !ALWAYS_SHOWN.includes(code)) return;
  shownCodes.add(code);
  process.emitWarning(message, { type: "EmulatorWarning", code });
}

/**
 * @template {Handle} E
 * @template T
 * @param {E} emulator
 * @param {Terms} terms
 * @param {(emulator: E) => T | Promise<T>} test
 */
async function runTest(emulator, terms, test) {
  const [outcome] = await Promise.allSettled([(async () => await test(emulator))()]);
  const errors = outcome.status === "rejected" ? [outcome.reason] : [];
  const { thrown, problems, report } = await judge(emulator, terms, errors);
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

module.exports = { judge, runTest, showWarning, withReport };
