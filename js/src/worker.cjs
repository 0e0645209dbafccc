// What lasts as long as this process or thread.

const { randomUUID } = require("node:crypto");
const vm = require("node:vm");

/** Jest and Vitest's vm pools give each test file new globals. These are Node's own. */
const nodeGlobals = /** @type {typeof globalThis & Record<symbol, unknown>} */ (
  vm.runInThisContext("globalThis")
);

/**
 * One value for the worker, although Jest loads this package anew for each test file.
 *
 * @template T
 * @param {string} name
 * @param {() => T} make
 * @returns {T}
 */
function lasting(name, make) {
  return /** @type {T} */ (nodeGlobals[Symbol.for(`managed-agents-emulator.${name}`)] ??= make());
}

/**
 * The worlds whose keys start with this are one run, in which the server keeps ids valid. An
 * application's modules, and so the ids that they hold, last no longer than the worker.
 */
const RUN_PREFIX = lasting("run", () => `emu-run-${randomUUID().replaceAll("-", "")}-`);

/** The key for whoever outlasts a test. The server gives it the run's current world. */
const RUN_KEY = `${RUN_PREFIX}current`;

module.exports = { RUN_KEY, RUN_PREFIX, lasting, nodeGlobals };
