// Which test a request belongs to.
//
// A scope is a test, or something around tests: a file, a suite or an exploration. The asynchronous
// context says in which scope the code that makes a request was started. That settles it for a test
// that is running, even beside others. But a server or a queue keeps the context of the hook or the
// earlier test that started it, and works for whichever test is running now.

const { AsyncLocalStorage } = require("node:async_hooks");
const { pointEnvironmentAt, variablesFor } = require("../environment.cjs");
const { RUN_KEY, lasting } = require("../worker.cjs");
const { removeStandInProfiles } = require("./profiles.cjs");

/**
 * @typedef {object} World Where requests go.
 * @property {string} url
 * @property {string} apiKey
 * @property {string[]} passthrough
 * @property {boolean} [isShared] It serves the hooks around several tests.
 * @property {() => void} [onRequest] Called while the code that uses the SDK is on the stack.
 *
 * @typedef {object} Refusal Why a request can go nowhere.
 * @property {string} refusal
 *
 * @typedef {object} Scope
 * @property {World | Refusal} [target] Without one, the scope does not use the emulator.
 * @property {boolean} [isTest]
 * @property {boolean} [isLeftBehind] Its code runs on, and must not disturb the tests after it.
 * @property {Scope} [parent]
 */

const ENDED = { refusal: "this request comes from a test that has ended" };
const AMBIGUOUS = {
  refusal:
    "several tests are running, and this request comes from none of them, but from something " +
    "that they share, such as a server; start that in each test, or run the tests one at a time",
};

const state = lasting("scopes", () => ({
  /** @type {AsyncLocalStorage<Scope>} */
  context: new AsyncLocalStorage(),
  /** @type {Set<Scope>} */
  open: new Set(),
  /** @type {() => World | Refusal | undefined} */
  outside: () => undefined,
}));

/**
 * @template T
 * @param {Scope} scope
 * @param {() => T | Promise<T>} body
 */
async function inScope(scope, body) {
  scope.parent = state.context.getStore();
  state.open.add(scope);
  updateEnvironment();
  try {
    return await state.context.run(scope, body);
  } finally {
    state.open.delete(scope);
    updateEnvironment();
    if (state.open.size === 0) removeStandInProfiles();
  }
}

/**
 * @param {Scope} scope
 * @param {World | Refusal} target
 */
function retarget(scope, target) {
  scope.target = target;
  updateEnvironment();
}

/** @param {typeof state.outside} target Gives the target of code that is in no scope. */
function setOutsideTarget(target) {
  state.outside = target;
}

/** Where the caller's requests go. Undefined means that they are left alone. */
function currentTarget() {
  const started = lineage(state.context.getStore());
  if (started.some((each) => each.isLeftBehind)) return ENDED;
  const scope = started.find((each) => state.open.has(each));
  if (scope?.isTest && scope.target) return scope.target;

  const tests = innermost().filter((each) => each.isTest && each.target);
  const served = tests.filter((each) => !scope || lineage(each).includes(scope));
  if (served.length > 0) return served.length === 1 ? served[0]?.target : AMBIGUOUS;
  const target = scope ? scope.target : state.outside();
  return target ?? (started[0]?.target && ENDED);
}

/**
 * The scope and those around it, the innermost first.
 *
 * @param {Scope | undefined} scope
 * @returns {Scope[]}
 */
function lineage(scope) {
  return scope ? [scope, ...lineage(scope.parent)] : [];
}

function innermost() {
  const parents = new Set([...state.open].map((each) => each.parent));
  return [...state.open].filter((each) => !parents.has(each));
}

/** All scopes share `process.env`, so it has a test's own key only while that test runs alone. */
function updateEnvironment() {
  const targets = innermost().flatMap((each) => each.target ?? []);
  const world = targets.find((each) => "url" in each);
  const isOwn = targets.length === 1 && !world?.isShared;
  pointEnvironmentAt(world && variablesFor(world.url, isOwn ? world.apiKey : RUN_KEY));
}

module.exports = { currentTarget, inScope, retarget, setOutsideTarget };
