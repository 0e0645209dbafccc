import path from "node:path";
import { test as base } from "vitest";
import { EmulatorError, optionsIn } from "./control.cjs";
import { pointEnvironmentAt } from "./environment.cjs";
import { Emulator } from "./index.mjs";
import { judge, withReport } from "./judging.cjs";
import { serverUrl } from "./server.cjs";

/**
 * @import { TestContext } from "vitest"
 * @import { Handle, TestOptions } from "../types/handle.cjs"
 * @import { EmulatorTest } from "../types/vitest.mjs"
 */

const EXPLORATION_MS = 600_000;
const SDK_LACKS_KEY = /could not resolve authentication/i;

// Starting it here costs no test its time. If it fails, each test says why.
await serverUrl().catch(() => undefined);

/** @param {TestOptions} given */
export function testWith(given) {
  const { failOn, ...options } = optionsIn(given);

  /**
   * @param {TestContext} context
   * @param {(emulator: Handle) => Promise<void>} use
   */
  async function fixture({ task, onTestFinished }, use) {
    const folder = path.dirname(task.file.filepath);
    const emulator = await Emulator.start({ folder, testTimeoutMs: task.timeout, ...options });
    const restore = pointEnvironmentFor(task, emulator);
    const earlierErrors = task.result?.errors?.length ?? 0; // Those of tries before this one.

    // An error from a fixture's own teardown would be shown twice, and cut that of others short.
    onTestFinished(async () => {
      const { thrown, problems, report } = await judge(emulator, failOn).finally(restore);
      const hasFailed = (task.result?.errors?.length ?? 0) > earlierErrors;
      if (thrown.length > 0) throw withReport(thrown[0], report);
      if (hasFailed) throw note(`${keyAdvice(task)}\n${report}`);
      if (problems) throw note(`${problems}\n\n${report}`);
    });
    await use(emulator);
  }
  // Automatic, so that a test that does not name it still cannot reach the real API.
  const extended = base.extend({ emulator: [fixture, { auto: true }] });

  /** @type {EmulatorTest["explore"]} */
  const explore = (name, { testTimeoutMs = EXPLORATION_MS, ...own }, test) => {
    base(name, { timeout: testTimeoutMs }, async ({ task, signal, onTestFinished }) => {
      const folder = path.dirname(task.file.filepath);
      const all = { folder, failOn, signal, ...options, ...own };
      const covered = await Emulator.explore(all, (emulator) => {
        onTestFinished(pointEnvironmentFor(task, emulator));
        return test({ emulator: /** @type {any} */ (emulator) });
      });
      console.log(`emulator: ${covered}`);
    });
  };
  return Object.assign(extended, { explore });
}

export const test = testWith({});

/**
 * @param {TestContext["task"]} task
 * @param {Handle} emulator
 */
function pointEnvironmentFor(task, { env }) {
  // Concurrent tests share the environment, so a key in it would lead to another test's world.
  const noKeys = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_ENVIRONMENT_KEY: undefined };
  return pointEnvironmentAt(task.concurrent ? { ...env, ...noKeys } : env);
}

/**
 * The SDK's own error for a missing key does not say who has removed it.
 *
 * @param {TestContext["task"]} task
 */
function keyAdvice({ concurrent, result }) {
  const lacksKey = result?.errors?.some(({ message }) => SDK_LACKS_KEY.test(message));
  return concurrent && lacksKey
    ? "concurrent tests get no key in the environment; use emulator.client, or pass emulator.apiKey"
    : "";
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
