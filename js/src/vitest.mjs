import path from "node:path";
import { test as base } from "vitest";
import { EmulatorError, optionsIn } from "./control.cjs";
import { Emulator } from "./index.mjs";
import { judge, withReport } from "./judging.cjs";
import { passthroughIn } from "./redirect/routing.cjs";
import { enlisting, moveToWorld, whenOver } from "./vitest-scopes.mjs";

/**
 * @import { TestContext } from "vitest"
 * @import { Handle, TestOptions } from "../types/handle.cjs"
 * @import { EmulatorTest } from "../types/vitest.mjs"
 */

const EXPLORATION_MS = 600_000;

/** @param {TestOptions} given */
export function testWith(given) {
  const { failOn, passthrough: urls, ...options } = optionsIn(given);
  const passthrough = passthroughIn(urls);

  /**
   * @param {TestContext} context
   * @param {(emulator: Handle) => Promise<void>} use
   */
  async function fixture({ task }, use) {
    const folder = path.dirname(task.file.filepath);
    const emulator = await Emulator.startInRun({ folder, testTimeoutMs: task.timeout, ...options });
    const leaveWorld = moveToWorld(task, {
      url: emulator.url,
      apiKey: emulator.apiKey,
      passthrough,
    });
    const earlierErrors = task.result?.errors?.length ?? 0; // Those of tries before this one.

    // An error from a fixture's own teardown would be shown twice, and cut that of others short.
    whenOver(task, async () => {
      const { thrown, problems, report } = await judge(emulator, failOn).finally(leaveWorld);
      const hasFailed = (task.result?.errors?.length ?? 0) > earlierErrors;
      if (thrown.length > 0) throw withReport(thrown[0], report);
      if (hasFailed) throw note(`\n${report}`);
      if (problems) throw note(`${problems}\n\n${report}`);
    });
    await use(emulator);
  }
  // Automatic, so that a test that does not name it still has a world of its own.
  const extended = base.extend({ emulator: [fixture, { auto: true }] });

  /** @type {EmulatorTest["explore"]} */
  const explore = (name, { testTimeoutMs = EXPLORATION_MS, ...own }, test) => {
    base(name, { timeout: testTimeoutMs }, async ({ task, signal }) => {
      const throwingSoftFailure = softFailuresOf(task);
      const folder = path.dirname(task.file.filepath);
      const all = { folder, failOn, passthrough, signal, ...options, ...own };
      const covered = await Emulator.explore(all, (emulator) =>
        throwingSoftFailure(() => test({ emulator: /** @type {any} */ (emulator) })),
      );
      console.log(`emulator: ${covered}`);
    });
  };
  return enlisting(Object.assign(extended, { explore }), { options, passthrough });
}

export const test = testWith({});

/**
 * A failed `expect.soft` throws nothing, and marks the whole test. It belongs to one explored run.
 *
 * @param {TestContext["task"]} task
 * @returns {(run: () => unknown) => Promise<void>} Rejects with the run's first failure.
 */
function softFailuresOf({ result = { state: "run" } }) {
  const earlierErrors = result.errors?.length ?? 0;
  function takeFirst() {
    result.state = "run";
    return result.errors?.splice(earlierErrors)[0];
  }
  return async (run) => {
    takeFirst(); // That of a run which has been left behind.
    const [outcome] = await Promise.allSettled([(async () => await run())()]);
    const soft = takeFirst();
    if (soft) throw Object.assign(new Error(), soft);
    if (outcome.status === "rejected") throw outcome.reason;
  };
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
