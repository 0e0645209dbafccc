// Puts Vitest's files, suites and tests into the scopes that say where a request goes.
//
// A fixture cannot do that: it starts after `beforeAll`, and runs beside its test, not around it.
// So this module notes which tests are declared with our `test`, and gives their file hooks that
// run around all others.

import path from "node:path";
import * as vitest from "vitest";
import { EmulatorError } from "./control.cjs";
import { Emulator } from "./index.mjs";
import { interceptAnew } from "./redirect/index.cjs";
import { noteEmulator } from "./redirect/routing.cjs";
import { inScope, retarget, setOutsideTarget } from "./redirect/scopes.cjs";
import { serverUrl } from "./server.cjs";
import { destinationOfTask, judgeTask } from "./vitest-judging.mjs";
import { RUN_KEY } from "./worker.cjs";

/**
 * @import { RunnerTask as Task, RunnerTestCase as Test, RunnerTestFile as File } from "vitest"
 * @import { StartOptions, TestOptions } from "../types/handle.cjs"
 * @import { Refusal, Scope, World } from "./redirect/scopes.cjs"
 *
 * @typedef {object} Use What a `testWith` was given.
 * @property {StartOptions} options
 * @property {string[]} passthrough
 * @property {TestOptions["reports"]} reports
 */

// Not every package manager enforces a peer's version.
const { TestRunner } = vitest;
if (!TestRunner)
  throw new EmulatorError("managed-agents-emulator/vitest needs Vitest 4.1 or later");

/** @type {WeakMap<object, Use>} The tests that use the emulator. */
const uses = new WeakMap();
/** @type {WeakMap<File, Set<Use>>} */
const filesUses = new WeakMap();
/** @type {WeakMap<Test, { scope: Scope, ending?: () => Promise<void> }>} */
const running = new WeakMap();

// Vitest has one collector for the top level of all the files of a worker.
const topLevel = TestRunner.getCurrentSuite();

// Starting the server here costs no test its time. If that fails, each test says why.
const server = await serverUrl()
  .then((url) => (noteEmulator(url), { url }))
  .catch(refusalFor);

setOutsideTarget(() => {
  const { file } = topLevel;
  const isBeingImported = !file.result; // Nobody knows yet which tests it has.
  return isBeingImported || usesIn(file).length > 0 ? sharedWorld(file) : undefined;
});

/**
 * The same `test`, which notes the tests that it declares, through any chain or `extend`.
 *
 * @template {object} T
 * @param {T} api
 * @param {Use} use
 * @returns {T}
 */
export function enlisting(api, use) {
  enlistFile(use);
  /** @param {any} value */
  const watched = (value) => (typeof value === "function" ? new Proxy(value, traps) : value);
  /** @type {ProxyHandler<(...values: unknown[]) => unknown>} */
  const traps = {
    get: (target, name) => watched(Reflect.get(target, name)),
    apply(target, self, values) {
      const { tasks } = TestRunner.getCurrentSuite();
      const earlier = tasks.length;
      const result = Reflect.apply(target, self, values);
      for (const task of tasks.slice(earlier)) uses.set(task, use);
      enlistFile(use);
      return watched(result);
    },
  };
  return watched(api);
}

/**
 * Send a running test's requests to its own world.
 *
 * @param {Test} test
 * @param {World} world
 * @returns {() => void} What sends them to the file's world again.
 */
export function moveToWorld(test, world) {
  const { scope } = runOf(test);
  const shared = scope.target ?? sharedWorld(test.file);
  scope.isTest = true;
  retarget(scope, world);
  return () => {
    scope.isTest = false;
    retarget(scope, shared);
  };
}

/**
 * Call `ending` after the test and its hooks. An error from it fails the test.
 *
 * @param {Test} test
 * @param {() => Promise<void>} ending
 */
export function whenOver(test, ending) {
  let around = 0;
  for (let suite = test.suite; suite; suite = suite.suite)
    around += hooksOf(suite).aroundEach.length;
  // `onTestFinished` comes in time for `onTestFailed`, but before the end of an `aroundEach`.
  if (around + hooksOf(test.file).aroundEach.length > 1) runOf(test).ending = ending;
  else test.context.onTestFinished(ending);
}

/** @param {Test} test */
function runOf(test) {
  const run = running.get(test);
  if (run) return run;
  throw new Error("managed-agents-emulator/vitest must be imported at the top level of a file");
}

/** @param {Use} use */
function enlistFile(use) {
  const { file } = topLevel;
  if (!filesUses.has(file)) topLevel.on("aroundAll", (runFile) => aroundFile(file, runFile));
  filesUses.set(file, (filesUses.get(file) ?? new Set()).add(use));
}

/**
 * @param {File} file
 * @param {() => Promise<void>} runFile
 */
async function aroundFile(file, runFile) {
  if (usesIn(file).length === 0) return await runFile();
  await interceptAnew();
  const suites = [file, ...descendants(file)].filter((task) => task.type === "suite");
  const hasHooks = suites.map(hooksOf).some((hooks) => hooks.beforeAll[0] ?? hooks.afterAll[0]);
  const started = hasHooks ? await startForHooks(file).catch(refusalFor) : undefined;
  const emulator = started && "close" in started ? started : undefined;
  const shared = sharedWorld(file, started);

  /** @param {Task} task */
  const scopeFor = (task) => ({ target: usesIn(task).length > 0 ? shared : undefined });
  for (const suite of suites.slice(1)) {
    hooksOf(suite).aroundAll.unshift((runSuite) => inScope(scopeFor(suite), runSuite));
  }
  hooksOf(file).aroundEach.unshift(async (runWithHooks, { task }) => {
    running.set(task, { scope: scopeFor(task) });
    const state = runOf(task);
    await inScope(state.scope, () => runWithHooks().finally(() => state.ending?.()));
  });

  const reports = usesIn(file).find((use) => use.reports)?.reports;
  const destination = emulator && destinationOfTask(file, reports);
  try {
    await inScope({ target: shared }, runFile);
  } finally {
    const ours = suites.filter((suite) => usesIn(suite).length > 0);
    const hookErrors = ours.flatMap((suite) => suite.result?.errors ?? []);
    if (emulator) await judgeTask(emulator, { destination, unshown: ["no_request"] }, hookErrors);
  }
}

/**
 * The world of a file's `beforeAll` and `afterAll`, which has the first scenarios that it names.
 *
 * @param {File} file
 */
function startForHooks(file) {
  const options = usesIn(file).find((use) => use.options.scenarios)?.options;
  const folder = path.dirname(file.filepath);
  return Emulator.startInRun({ folder, ...options, faults: undefined });
}

/**
 * @param {File} file
 * @param {{ url: string, apiKey?: string } | Refusal} [world]
 * @returns {World | Refusal}
 */
function sharedWorld(file, world = server) {
  if ("refusal" in world) return world;
  const passthrough = [...(filesUses.get(file) ?? [])].flatMap((use) => use.passthrough);
  return { url: world.url, apiKey: world.apiKey ?? RUN_KEY, passthrough, isShared: true };
}

/** @param {Task} task */
function usesIn(task) {
  return [task, ...descendants(task)].flatMap((each) => uses.get(each) ?? []);
}

/**
 * @param {Task} task
 * @returns {Task[]}
 */
function descendants(task) {
  return task.type === "suite" ? task.tasks.flatMap((each) => [each, ...descendants(each)]) : [];
}

/** @param {Task} suite */
function hooksOf(suite) {
  return TestRunner.getSuiteHooks(/** @type {File} */ (suite));
}

/** @param {Error} error */
function refusalFor({ message }) {
  return { refusal: message };
}
