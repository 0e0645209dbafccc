import path from "node:path";
import { test as base } from "vitest";
import { optionsIn } from "./control.cjs";
import { Emulator } from "./index.mjs";
import { passthroughIn } from "./redirect/routing.cjs";
import { destinationOfTask, judgeTask, titleOf } from "./vitest-judging.mjs";
import { enlisting, moveToWorld, whenOver } from "./vitest-scopes.mjs";

/**
 * @import { TestContext } from "vitest"
 * @import { TestOptions } from "../types/handle.cjs"
 * @import { Handle } from "./handle.cjs"
 * @import { EmulatorTest } from "../types/vitest.mjs"
 */

const EXPLORATION_MS = 600_000;

/** @param {TestOptions} given */
export function testWith(given) {
  const { failOn, passthrough: urls, reports, ...options } = optionsIn(given);
  const passthrough = passthroughIn(urls);

  /**
   * @param {TestContext} context
   * @param {(emulator: Handle) => Promise<void>} use
   */
  async function fixture({ task }, use) {
    const folder = path.dirname(task.file.filepath);
    const terms = { failOn, destination: destinationOfTask(task, reports) };
    const emulator = await Emulator.startInRun({ folder, testTimeoutMs: task.timeout, ...options });
    const leaveWorld = moveToWorld(task, {
      url: emulator.url,
      apiKey: emulator.apiKey,
      passthrough,
    });
    const earlierErrors = task.result?.errors?.length ?? 0; // Those of tries before this one.

    // An error from a fixture's own teardown would be shown twice, and cut that of others short.
    whenOver(task, () => {
      const errors = task.result?.errors?.slice(earlierErrors) ?? [];
      return judgeTask(emulator, terms, errors).finally(leaveWorld);
    });
    await use(emulator);
  }
  // Automatic, so that a test that does not name it still has a world of its own.
  const extended = base.extend({ emulator: [fixture, { auto: true }] });

  /** @type {EmulatorTest["explore"]} */
  const explore = (name, { testTimeoutMs = EXPLORATION_MS, ...own }, test) => {
    base(name, { timeout: testTimeoutMs }, async ({ task, signal, onTestFinished }) => {
      const softFailures = softFailuresOf(task);
      const folder = path.dirname(task.file.filepath);
      const ofTest = { folder, failOn, passthrough, reports, signal, title: titleOf(task) };
      const cleanUp = cleanupOf(task);
      const afterEach = () => softFailures.throwingFrom(cleanUp);
      const all = { ...ofTest, ...options, ...own, testTimeoutMs, afterEach };
      const covered = await Emulator.explore(all, (/** @type {any} */ emulator) =>
        softFailures.throwingFrom(() => test({ emulator, onTestFinished })),
      ).finally(softFailures.stop);
      console.log(`emulator: ${covered}`);
    });
  };
  return enlisting(Object.assign(extended, { explore }), { options, passthrough, reports });
}

export const test = testWith({});

/**
 * A failed `expect.soft` throws nothing, and marks the whole test. It belongs to one explored run.
 *
 * @param {TestContext["task"]} task
 */
function softFailuresOf({ result = { state: "run" } }) {
  const earlierErrors = result.errors?.length ?? 0;
  /** @type {symbol | undefined} A part that has been left behind must not take later errors. */
  let current;
  function takeFirst() {
    result.state = "run";
    return result.errors?.splice(earlierErrors)[0];
  }
  return {
    /** @param {() => unknown} part A run or its cleanup, whose first failure is thrown. */
    async throwingFrom(part) {
      const own = (current = Symbol());
      takeFirst(); // That of a part which has been left behind.
      const [outcome] = await Promise.allSettled([(async () => await part())()]);
      const soft = current === own && takeFirst();
      if (soft) throw Object.assign(new Error(), soft);
      if (outcome.status === "rejected") throw outcome.reason;
    },
    stop: () => void (current = undefined),
  };
}

/**
 * Vitest would keep what `onTestFinished` is given until all runs are over. It belongs to one run.
 *
 * @param {TestContext["task"] & { onFinished?: ((context: TestContext) => unknown)[] }} task
 * @returns {() => Promise<void>} Calls what has been given since, and rejects with the first error.
 */
function cleanupOf(task) {
  const earlier = task.onFinished?.length ?? 0;
  return async () => {
    const errors = [];
    for (const cleanUp of task.onFinished?.splice(earlier).reverse() ?? []) {
      try {
        await cleanUp(task.context);
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  };
}
