// Writes the HTML reports that the server makes.

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { EmulatorError, plainText, unexpected } = require("./control.cjs");
const { usersFrames } = require("./frames.cjs");

/**
 * @import { TestOptions } from "../types/handle.cjs"
 * @typedef {{ folder: string, title: string }} Destination Where a test's report goes if it fails.
 * @typedef {{ name: string, content: string }} Report
 */

/** @type {Map<string, unknown[]>} The tests that have asked for each title. */
const testsByTitle = new Map();

/**
 * Undefined if no reports are wanted. Without a title, call it while the test is on the stack.
 *
 * @param {Pick<TestOptions, "reports" | "title">} options
 * @param {unknown} [test] Stays the same when the runner tries a test again.
 * @returns {Destination | undefined}
 */
function destinationFor({ reports, title }, test = {}) {
  const given = reports ?? (process.env.AGENTS_EMULATOR_REPORTS || undefined);
  if (given === undefined) return undefined;
  const folder = pathIn(given, "reports");
  let existing = folder;
  while (!fs.existsSync(existing) && existing !== path.dirname(existing)) {
    existing = path.dirname(existing);
  }
  if (!fs.statSync(existing).isDirectory()) {
    throw new EmulatorError(`reports: ${existing} is not a folder`);
  }

  // The title names the file, which one test must not take from another.
  const wanted = plainText(title || callersTitle());
  const tests = testsByTitle.get(wanted) ?? [];
  if (!tests.includes(test)) testsByTitle.set(wanted, [...tests, test]);
  const number = tests.indexOf(test) + 1 || tests.length + 1;
  return { folder, title: number > 1 ? `${wanted} (${number})` : wanted };
}

/** Jest knows the test's name. `node:test` tells only its file, by running that as a program. */
function callersTitle() {
  const { testPath, currentTestName } = Object(globalThis).expect?.getState?.() ?? {};
  const file = path.relative(process.cwd(), testPath ?? process.argv[1] ?? ".");
  const place = usersFrames(new Error()).at(-1)?.place;
  if (!currentTestName && place?.startsWith(`${file}:`)) return place;
  return [file, currentTestName ?? place].filter(Boolean).join(" > ");
}

/**
 * Absolute, since a test may change the working directory.
 *
 * @param {unknown} given
 * @param {string} option
 */
function pathIn(given, option) {
  if (Object(given).protocol === "file:") return fileURLToPath(String(given));
  if (typeof given === "string" && given) return path.resolve(given);
  throw unexpected(`a path in "${option}"`, given);
}

/**
 * Missing folders are made. A file is only replaced if it is empty or a report.
 *
 * @param {string} file
 * @param {string} html
 */
function writeReport(file, html) {
  try {
    if (fs.existsSync(file) && !isReplaceable(file, html)) {
      throw new Error("it exists, and is not a report");
    }
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, html);
  } catch (error) {
    throw new EmulatorError(`cannot write the report ${file}: ${Object(error).message}`);
  }
}

/**
 * All reports start with the same two lines.
 *
 * @param {string} file
 * @param {string} html
 */
function isReplaceable(file, html) {
  if (!fs.statSync(file).isFile()) return false;
  /** @param {string} text */
  const start = (text) => text.trimStart().split(/\r?\n/, 2).join();
  const old = fs.readFileSync(file, "utf8");
  return old === "" || start(old) === start(html);
}

/**
 * A test fails with its own error even if its report cannot be saved.
 *
 * @param {Destination} destination
 * @param {Report | Promise<Report>} report
 * @returns {Promise<string>} Where the file is, or why there is none.
 */
async function saveReport({ folder }, report) {
  try {
    const { name, content } = await report;
    const file = path.join(folder, path.basename(name));
    writeReport(file, content);
    return `The report is in ${file}`;
  } catch (error) {
    return Object(error).message;
  }
}

module.exports = { destinationFor, pathIn, saveReport, writeReport };
