// The end of a Vitest test or file. Vitest has its errors already, so ours come beside them.

import { EmulatorError } from "./control.cjs";
import { judge, withReport } from "./judging.cjs";
import { destinationFor } from "./reports.cjs";

/**
 * @import { RunnerTask as Task } from "vitest"
 * @import { TestOptions } from "../types/handle.cjs"
 * @import { Handle } from "./handle.cjs"
 * @import { Terms } from "./judging.cjs"
 */

/**
 * @param {Handle} emulator
 * @param {Terms} terms
 * @param {unknown[]} errors With which Vitest has failed the task.
 */
export async function judgeTask(emulator, terms, errors) {
  const { thrown, problems, report } = await judge(emulator, terms, errors);
  if (thrown.length > 0) throw withReport(thrown[0], report);
  if (errors.length > 0) throw note(`\n${report}`);
  if (problems) throw note(`${problems}\n\n${report}`);
}

/**
 * @param {Task} task
 * @param {TestOptions["reports"]} reports
 */
export function destinationOfTask(task, reports) {
  if (task.type === "test" && task.fails) return undefined;
  return destinationFor({ reports, title: titleOf(task) }, task);
}

/** @param {Task} task */
export function titleOf({ file, fullName }) {
  return file.projectName ? `${file.projectName}: ${fullName}` : fullName;
}

/**
 * An error with no frames, since none of them would be the test's.
 *
 * @param {string} message
 */
function note(message) {
  const error = new EmulatorError(message.replace(/^emulator: ?/, ""));
  return Object.assign(error, { name: "emulator", stack: `emulator: ${error.message}` });
}
