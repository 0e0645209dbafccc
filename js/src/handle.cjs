// One world. What each member does is documented in `types/handle.d.cts`.

const { randomUUID } = require("node:crypto");
const inspector = require("node:inspector");
const { bundlesOf, locate } = require("./bundles.cjs");
const { Control, EmulatorError, isObject, optionsIn, segment } = require("./control.cjs");
const { variablesFor } = require("./environment.cjs");
const { Exploration } = require("./exploring.cjs");
const { Functions } = require("./functions.cjs");
const { runTest } = require("./judging.cjs");
const { interceptAnew } = require("./redirect/index.cjs");
const { noteEmulator, noteFreed, passthroughIn } = require("./redirect/routing.cjs");
const { inScope } = require("./redirect/scopes.cjs");
const { destinationFor, pathIn, writeReport } = require("./reports.cjs");
const { serverUrl } = require("./server.cjs");
const { RUN_PREFIX } = require("./worker.cjs");

/**
 * @import { Json, Scenario, ThreadState } from "../types/data.cjs"
 * @import { ExploreOptions, Handle as Declared, StartOptions, TestOptions } from "../types/handle.cjs"
 * @import { AgentFunction, AgentKeys } from "../types/turn.cjs"
 */

const WAIT_SECONDS = 10;
const STUCK_AFTER_SECONDS = 10;
// Shares of a test's time. Our diagnosis says more than the runner's "timed out", so it comes first.
const STUCK_SHARE = 0.5;
const WAIT_SHARE = 0.9;
const DEBUGGING_SECONDS = 86_400;

/** @implements {Declared} */
class Handle {
  #control;
  #functions;
  #ownsWorld;
  #folder = ".";
  /** On `process.uptime`, which fake timers leave alone. */
  #deadline = Infinity;
  #prepare = () => Promise.resolve();

  /**
   * @param {string} url
   * @param {string} [apiKey] Without one, the handle has a new world of its own.
   * @param {string} [prefix] How the key of a new world starts.
   */
  constructor(url, apiKey, prefix = "emu-") {
    this.#control = new Control(url, apiKey ?? `${prefix}${randomUUID()}`);
    this.#functions = new Functions(this.#control);
    this.#ownsWorld = apiKey === undefined;
    this.url = this.#control.url;
    this.apiKey = this.#control.apiKey;
    noteEmulator(this.url);
  }

  /** @param {StartOptions} [options] */
  static async start(options) {
    return await Handle.#start(await this.connect(await serverUrl()), optionsIn(options));
  }

  /**
   * A world of this worker's run, for a test or for the hooks around it. Only this package calls it.
   *
   * @param {StartOptions} options
   * @param {Exploration} [exploration]
   */
  static async startInRun(options, exploration) {
    const self = new this(await serverUrl(), undefined, RUN_PREFIX);
    await Promise.all([self.#checkHealth(), interceptAnew()]);
    return await Handle.#start(self, options, exploration);
  }

  /**
   * @param {Handle} self
   * @param {StartOptions} options
   * @param {Exploration} [exploration]
   */
  static async #start(self, options, exploration) {
    const { scenarios = [], folder = ".", testTimeoutMs, ...settings } = options;
    const seconds = (testTimeoutMs || Infinity) / 1000;
    const stuckAfter = Math.min(STUCK_AFTER_SECONDS, seconds * STUCK_SHARE);
    const isDebugged = inspector.url() !== undefined; // A pause would use up the test's time.
    if (!isDebugged) self.#deadline = process.uptime() + seconds * WAIT_SHARE;
    self.#folder = locate(folder, ".");
    self.#prepare = async () => {
      await self.configure({ stuck_after: stuckAfter });
      await self.configure(settings);
      if (self.apiKey.startsWith(RUN_PREFIX)) await self.#post("world/current");
      if (isDebugged) await self.#post("debugging", { seconds: DEBUGGING_SECONDS });
      await self.load(scenarios);
      await exploration?.begin(self.#control);
    };
    try {
      await self.#prepare();
    } catch (error) {
      await self.close();
      throw error;
    }
    return self;
  }

  /**
   * @param {string} url
   * @param {string} [apiKey]
   */
  static async connect(url = "", apiKey) {
    const self = new this(url, apiKey);
    await self.#checkHealth();
    return self;
  }

  /**
   * @template T
   * @param {TestOptions} options
   * @param {(emulator: Handle) => T | Promise<T>} test
   */
  static async run(options, test) {
    const { failOn, passthrough: given, reports, title, ...rest } = optionsIn(options);
    const terms = { failOn, destination: destinationFor({ reports, title }) };
    const passthrough = passthroughIn(given);
    const emulator = await this.startInRun(rest);
    const target = { url: emulator.url, apiKey: emulator.apiKey, passthrough };
    return await inScope({ target, isTest: true }, () => runTest(emulator, terms, test));
  }

  /**
   * @param {ExploreOptions} options
   * @param {(emulator: Handle) => unknown} test
   */
  static async explore(options, test) {
    const exploration = new Exploration(optionsIn(options), test);
    return await exploration.search(() => this.startInRun(exploration.startOptions, exploration));
  }

  async close() {
    const ownsWorld = this.#ownsWorld;
    this.#ownsWorld = false;
    try {
      await this.stopFunctions();
    } finally {
      if (ownsWorld) {
        noteFreed(this.apiKey);
        await this.#control.call("DELETE", "world");
      }
    }
  }

  async [Symbol.asyncDispose]() {
    await this.close();
  }

  /** Unwind the agents' functions, and throw what any has thrown. Only this package calls it. */
  async stopFunctions() {
    const functions = this.#functions;
    this.#functions = new Functions(this.#control);
    await functions.stop();
  }

  // Reaching it

  get env() {
    return variablesFor(this.url, this.apiKey);
  }

  /** @type {Declared["environmentKey"]} */
  async environmentKey(environmentId) {
    return (await this.#post(`environments/${segment(environmentId)}/key`)).key;
  }

  // Steering it

  /** @type {Declared["load"]} */
  async load(scenarios, options) {
    const { exclude, ...settings } = optionsIn(options);
    for (const bundle of await this.#bundlesOf(scenarios, exclude)) {
      warnOf(await this.#post("bundles", { ...bundle, settings }));
    }
  }

  /** @type {Declared["push"]} */
  async push(scenarios, options) {
    const { exclude, ...unknown } = optionsIn(options); // The server names what it does not know.
    const bundles = await this.#bundlesOf(scenarios, exclude);
    warnOf(await this.#post("push", { bundles, ...unknown }));
  }

  /** @type {Declared["activate"]} */
  async activate(name) {
    await this.#post(`scenarios/${segment(name)}/activate`);
  }

  /** @type {Declared["unload"]} */
  async unload(name) {
    await this.#control.call("DELETE", `scenarios/${segment(name)}`);
  }

  /**
   * @param {string} name
   * @param {[AgentFunction] | [AgentKeys, AgentFunction]} rest
   */
  async agent(name, ...rest) {
    await this.#functions.add(name, rest.length === 2 ? rest[0] : {}, rest.at(-1));
  }

  /** @type {Declared["configure"]} */
  async configure(settings) {
    if (Object.keys(optionsIn(settings)).length > 0) await this.#post("settings", settings);
  }

  /** @type {Declared["release"]} */
  async release(...holds) {
    const { routes, options } = holdRoutes(holds, "release");
    for (const route of routes) await this.#post(route, options);
  }

  /** @type {Declared["closeHold"]} */
  async closeHold(...holds) {
    const { routes, options } = holdRoutes(holds, "close");
    for (const route of routes) await this.#post(route, options);
  }

  /** @type {Declared["fault"]} */
  async fault(fault) {
    await this.#post("faults", optionsIn(fault));
  }

  /** @type {Declared["clearFaults"]} */
  async clearFaults(options) {
    await this.#control.call("DELETE", "faults", optionsIn(options));
  }

  /** @type {Declared["advance"]} */
  async advance(seconds) {
    await this.#post("clock/advance", { seconds });
  }

  /** @type {Declared["webhook"]} */
  async webhook(url, options) {
    return (await this.#post("webhooks", { url, ...optionsIn(options) })).secret;
  }

  /** @type {Declared["sendWebhook"]} */
  async sendWebhook(type, id, otherIds) {
    await this.#post("webhooks/send", { type, id, ...optionsIn(otherIds) });
  }

  async reset() {
    await this.stopFunctions();
    await this.#post("reset");
    await this.#prepare();
  }

  // Waiting for it

  /** @type {Declared["waitHeld"]} */
  async waitHeld(...holds) {
    const { routes, options } = holdRoutes(holds, "wait");
    for (const route of routes) await this.#wait(route, options);
  }

  /** @type {Declared["waitFor"]} */
  async waitFor(type, options) {
    return await this.#wait("wait", { type, ...optionsIn(options) });
  }

  /** @type {Declared["waitForRequest"]} */
  async waitForRequest(name, options) {
    return await this.#wait("requests/wait", { name, ...optionsIn(options) });
  }

  // Looking at it

  /** @type {Declared["thread"]} */
  async thread(name = "primary", options) {
    return threadState((await this.#list("threads", { thread: name, ...optionsIn(options) }))[0]);
  }

  /** @type {Declared["threads"]} */
  async threads(options) {
    return (await this.#list("threads", optionsIn(options))).map(threadState);
  }

  /** @type {Declared["events"]} */
  async events(type, options) {
    return await this.#list("events", { type, ...optionsIn(options) });
  }

  /** @type {Declared["sent"]} */
  async sent(type, options) {
    return await this.#list("sent", { type, ...optionsIn(options) });
  }

  /** @type {Declared["requests"]} */
  async requests(name, options) {
    return await this.#list("requests", { name, ...optionsIn(options) });
  }

  /** @type {Declared["timeline"]} */
  async timeline(options) {
    return await this.#list("timeline", optionsIn(options));
  }

  /** @type {Declared["webhooks"]} */
  async webhooks(type, options) {
    await this.#wait("webhooks/wait", optionsIn(options));
    return await this.#list("webhooks", { type });
  }

  /** @type {Declared["files"]} */
  async files(options) {
    const files = await this.#list("files", optionsIn(options));
    return Object.fromEntries(files.map(({ path, content }) => [path, content]));
  }

  async warnings() {
    return (await this.diagnosis()).warnings;
  }

  /** @type {Declared["diagnosis"]} */
  async diagnosis(options) {
    return await this.#get("diagnosis", optionsIn(options));
  }

  /** @type {Declared["report"]} */
  async report(options) {
    return await this.#get("report", optionsIn(options));
  }

  /** @type {Declared["verdict"]} */
  async verdict(options) {
    const { failOn = [], report, ...rest } = optionsIn(options);
    const file = report === undefined ? undefined : pathIn(report, "report");
    const query = { fail_on: [failOn].flat().join(), ...rest };
    const [verdict] = await Promise.allSettled([this.#get("verdict", query)]);
    const problems = new Set(verdict.status === "rejected" ? [verdict.reason.message] : []);
    try {
      if (file) writeReport(file, (await this.#get("report.html", query)).content);
    } catch (error) {
      problems.add(Object(error).message);
    }
    if (verdict.status === "fulfilled" && problems.size === 0) return verdict.value.trimEnd();
    throw new EmulatorError([...problems].join("\n\n"));
  }

  async worlds() {
    return await this.#list("worlds");
  }

  /**
   * @param {Scenario | Scenario[]} scenarios
   * @param {string | string[]} exclude
   */
  #bundlesOf(scenarios, exclude = []) {
    return bundlesOf(this.#control, [scenarios].flat(), this.#folder, [exclude].flat());
  }

  async #checkHealth() {
    if ((await this.#get("health"))?.status !== "ok") {
      throw new EmulatorError(`${this.url} is not an emulator: it has no health route`);
    }
  }

  /**
   * @param {string} route
   * @param {Json} [values]
   */
  #wait(route, values) {
    const left = Math.max(0, Math.round((this.#deadline - process.uptime()) * 10) / 10);
    return this.#post(route, {
      ...values,
      timeout: Math.min(values?.timeout ?? WAIT_SECONDS, left),
    });
  }

  /**
   * @param {string} route
   * @param {Json} [values]
   * @returns {Promise<any[]>}
   */
  async #list(route, values) {
    return (await this.#get(route, values)).data;
  }

  /**
   * @param {string} route
   * @param {Json} [values]
   */
  #get(route, values) {
    return this.#control.call("GET", route, values);
  }

  /**
   * @param {string} route
   * @param {Json} [values]
   */
  #post(route, values) {
    return this.#control.call("POST", route, values);
  }
}

/**
 * @param {(string | Json)[]} holds The last may be the options.
 * @param {string} action
 */
function holdRoutes(holds, action) {
  const last = holds.at(-1);
  const hasOptions = isObject(last);
  const names = hasOptions ? holds.slice(0, -1) : holds;
  if (names.length === 0) throw new EmulatorError("expected the name of at least one hold");
  const routes = names.map((name) => `holds/${segment(name)}/${action}`);
  return { routes, options: hasOptions ? /** @type {Json} */ (last) : {} };
}

/** @param {Json} loaded */
function warnOf(loaded) {
  for (const warning of loaded.warnings) process.emitWarning(warning, "EmulatorWarning");
}

/**
 * @param {Json} thread
 * @returns {ThreadState}
 */
function threadState(thread) {
  return {
    id: thread.id,
    name: thread.name,
    agentName: thread.agent_name,
    sessionId: thread.session_id,
    isPrimary: thread.is_primary,
    status: thread.status,
    stopReason: thread.stop_reason,
    line: thread.line,
    waitsFor: thread.waits_for,
  };
}

module.exports = { Handle };
