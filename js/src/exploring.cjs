// Runs one test as often as the server's search directs. The search and its verdicts are all there.

const { setTimeout: delay } = require("node:timers/promises");
const { Control, EmulatorError } = require("./control.cjs");
const { withReport } = require("./judging.cjs");
const { passthroughIn } = require("./redirect/routing.cjs");
const { inScope } = require("./redirect/scopes.cjs");

/**
 * @import { Json } from "../types/data.cjs"
 * @import { Scope } from "./redirect/scopes.cjs"
 * @import { ExploreOptions, Handle } from "../types/handle.cjs"
 */

// This is also how long a client has to end by itself, once its calls fail with the diagnosis.
const POLL_MS = 250;

/** @template {Handle} E */
class Exploration {
  #options;
  #test;
  #replay;
  #passthrough;
  #route = "";

  /**
   * @param {ExploreOptions} options
   * @param {(emulator: E) => unknown} test
   */
  constructor(options, test) {
    this.#options = options;
    this.#test = test;
    this.#passthrough = passthroughIn(options.passthrough);
    this.#replay = options.replay ?? (process.env.EMULATOR_REPLAY || undefined);
  }

  /**
   * Put a fresh world under the next run's plan.
   *
   * @param {Control} world
   */
  async begin(world) {
    if (!this.#route) {
      const { runs, cuts, deep, skip, mayRaise = [] } = this.#options;
      const fatal = [mayRaise].flat().length > 0;
      const wanted = { runs, cuts, deep, skip, fatal, replay: this.#replay };
      this.#route = `explorations/${(await world.call("POST", "explorations", wanted)).id}`;
    }
    await world.call("POST", `${this.#route}/begin`);
  }

  /**
   * @param {() => Promise<E>} start Gives a world that has begun.
   * @returns {Promise<string>} What the pass has covered.
   */
  async search(start) {
    /** @type {Map<number, { error: unknown, report: string }>} */
    const failures = new Map();
    for (;;) {
      this.#options.signal?.throwIfAborted();
      const emulator = await start();
      const target = { url: emulator.url, apiKey: emulator.apiKey, passthrough: this.#passthrough };
      const scope = { target, isTest: true };
      const ending = await inScope(scope, () => this.#runIn(emulator, scope));
      const { run, failure, result, thrown, report } = ending;
      if (failure) {
        failures.set(run, { error: thrown[0] ?? new EmulatorError(failure), report });
      } else if (run === 1 && !this.#replay && thrown.length > 0) {
        throw withReport(thrown[0], report); // A function threw it when its turn was over.
      }
      if (!result) continue;
      if (result.passed) return result.text.replace("may_raise", "mayRaise");
      const shown = failures.get(result.run);
      const advice = result.plan ? `\nReplay it with: EMULATOR_REPLAY=${result.plan}` : "";
      const error = shown?.error ?? new EmulatorError("the exploration has failed");
      throw withReport(error, `${shown?.report ?? report}\n\n${result.text}${advice}`);
    }
  }

  /**
   * @param {E} emulator
   * @param {Scope} scope
   * @returns {Promise<Json>} The server's verdict, with what was `thrown` and the `report`.
   */
  async #runIn(emulator, scope) {
    const world = new Control(emulator.url, emulator.apiKey);
    const done = new AbortController();
    /** @type {unknown[]} */
    const thrown = [];
    let outcome = "passed";
    let isRunning = true;
    try {
      const test = (async () => await this.#test(emulator))().finally(() => (isRunning = false));
      await Promise.race([test, this.#rejectOnHang(world, done.signal)]);
    } catch (error) {
      thrown.push(error);
      outcome = this.#isPermitted(error) ? "raised" : "failed";
    }
    done.abort();
    scope.isLeftBehind = isRunning;
    try {
      const report = await emulator.report();
      const ending = { outcome, fail_on: [this.#options.failOn ?? []].flat() };
      return { ...(await world.call("POST", `${this.#route}/end`, ending)), thrown, report };
    } finally {
      await emulator.close().catch((/** @type {unknown} */ error) => thrown.unshift(error));
    }
  }

  /**
   * Nothing can stop a test that outlasts its hang, so it is left behind.
   *
   * @param {Control} world
   * @param {AbortSignal} signal
   */
  async #rejectOnHang(world, signal) {
    let hang = null;
    for (;;) {
      await delay(POLL_MS, null, { signal });
      if (hang) throw new EmulatorError(`stuck: ${hang}`);
      ({ hang } = await world.call("GET", this.#route));
    }
  }

  /** @param {unknown} error */
  #isPermitted(error) {
    const { name, matcherResult } = Object(error); // Jest's assertions are known by the second.
    if (name === "AssertionError" || matcherResult || error instanceof EmulatorError) return false;
    return [this.#options.mayRaise ?? []].flat().some((kind) => error instanceof kind);
  }
}

module.exports = { Exploration };
