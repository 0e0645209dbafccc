// Runs one test as often as the server's search directs. The search and its verdicts are all there.

const { once } = require("node:events");
const { setTimeout: delay } = require("node:timers/promises");
const { Control, EmulatorError, headline, plainText, unexpected } = require("./control.cjs");
const { placeIn, sourceIn } = require("./frames.cjs");
const { showWarning, withReport } = require("./judging.cjs");
const { passthroughIn } = require("./redirect/routing.cjs");
const { inScope } = require("./redirect/scopes.cjs");
const { destinationFor, saveReport } = require("./reports.cjs");

/**
 * @import { Json } from "../types/data.cjs"
 * @import { ExploreOptions, StartOptions } from "../types/handle.cjs"
 * @import { Handle } from "./handle.cjs"
 * @import { Scope } from "./redirect/scopes.cjs"
 */

// This is also how long a client has to end by itself, once its calls fail with the diagnosis.
const POLL_MS = 250;
// The search ends this long before its test's time does, since "timed out" tells of no findings.
const CONCLUDING_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

class Exploration {
  #test;
  #afterEach;
  #search;
  #mayRaise;
  #failOn;
  #passthrough;
  #destination;
  #signal;
  #testTimeoutMs;
  #route = "";
  /** Aborts when the search must end before the server is done with it. */
  #interruption = new AbortController();

  /**
   * @param {ExploreOptions} options
   * @param {(emulator: Handle) => unknown} test
   */
  constructor(options, test) {
    const { runs, cuts, deep, skip, known, maxFindings, replay, mayRaise, ...others } = options;
    const { failOn, passthrough, reports, title, signal, testTimeoutMs, afterEach, ...start } =
      others;
    /** @type {StartOptions} What each run's world starts with. */
    this.startOptions = start;
    this.#test = test;
    this.#afterEach = afterEach;
    this.#mayRaise = several(mayRaise).map((kind) => {
      if (typeof kind === "function" && kind.prototype) return kind;
      throw unexpected('a class of error in "mayRaise"', kind);
    });
    this.#failOn = several(failOn);
    this.#passthrough = passthroughIn(passthrough);
    this.#destination = destinationFor({ reports, title });
    this.#signal = signal;
    this.#testTimeoutMs = testTimeoutMs;
    this.#search = {
      runs,
      cuts,
      deep,
      skip: several(skip),
      known: several(known),
      max_findings: maxFindings,
      fatal: this.#mayRaise.length > 0,
      fatal_option: "mayRaise",
      replay: replay ?? (process.env.EMULATOR_REPLAY || undefined),
      replay_option: "EMULATOR_REPLAY=",
      report: this.#destination?.title,
    };
  }

  /**
   * Put a fresh world under the next run's plan.
   *
   * @param {Control} world
   */
  async begin(world) {
    this.#route ||= `explorations/${(await world.call("POST", "explorations", this.#search)).id}`;
    await world.call("POST", `${this.#route}/begin`);
  }

  /**
   * @param {() => Promise<Handle>} start Gives a world that has begun.
   * @returns {Promise<string>} What the pass has covered.
   */
  async search(start) {
    this.#signal?.throwIfAborted();
    const done = new AbortController();
    this.#watchForInterruption(done.signal);
    /** @type {Map<number, unknown>} What each run that failed has thrown. */
    const errors = new Map();
    try {
      for (;;) {
        const emulator = await start();
        const { run, failure, result, thrown } = await this.#runIn(emulator);
        if (failure) errors.set(run, thrown[0]);
        if (result) return await this.#conclude(result, errors.get(result.run));
      }
    } finally {
      done.abort();
    }
  }

  /** @param {AbortSignal} until */
  #watchForInterruption(until) {
    const [signal, limit, options] = [this.#signal, this.#testTimeoutMs, { signal: until }];
    signal?.addEventListener("abort", () => this.#interruption.abort(signal.reason), options);
    if (!limit) return;
    const advice = 'raise "testTimeoutMs", or lower "runs" or "stuck_after"';
    const late = new EmulatorError(`the exploration does not fit into ${limit} ms; ${advice}`);
    const searchMs = Math.max(limit - CONCLUDING_MS, limit / 2);
    delay(Math.min(searchMs, LONGEST_TIMER_MS), null, options).then(
      () => this.#interruption.abort(late),
      () => undefined,
    );
  }

  /**
   * @param {Json} result
   * @param {unknown} thrown By the run that the result shows.
   */
  async #conclude({ passed, text, timelines, warnings, report, report_name: name }, thrown) {
    if (passed) {
      warnings.forEach(showWarning);
      return text;
    }
    const destination = this.#destination;
    const saved = destination && (await saveReport(destination, { name, content: report }));
    const error = this.#interruption.signal.reason ?? thrown;
    const told = [timelines, text, saved].filter(Boolean).join("\n\n");
    throw withReport(error ?? new EmulatorError(text.split("\n", 1).join()), told);
  }

  /**
   * @param {Handle} emulator
   * @returns {Promise<Json>} The server's verdict, with what was `thrown`.
   */
  async #runIn(emulator) {
    const { url, apiKey } = emulator;
    const world = new Control(url, apiKey);
    /** @type {Error | undefined} */
    let request;
    const onRequest = () => {
      const here = new Error();
      if (placeIn(here)) request = here;
    };
    /** @type {Scope} */
    const scope = {
      target: { url, apiKey, passthrough: this.#passthrough, onRequest },
      isTest: true,
    };

    /** @type {unknown[]} */
    const thrown = [];
    /** @param {() => unknown} part */
    const play = (part) => this.#play(part, world, scope).catch((error) => thrown.push(error));

    return await inScope(scope, async () => {
      try {
        await play(() => this.#test(emulator));
        const lastRequest = request ? `${placeIn(request)}: ${sourceIn(request) ?? ""}` : "";
        const { is_fatal: isFatal } = await world.call("POST", `${this.#route}/stop`);
        await play(() => this.#afterEach?.());
        // After a fatal choice, a function cannot go as it was written, any more than a script.
        await emulator.stopFunctions().catch((error) => isFatal || thrown.unshift(error));

        if (this.#interruption.signal.aborted) return await world.call("DELETE", this.#route);
        const ending = {
          ...this.#endingOf(thrown),
          fail_on: this.#failOn,
          last_request: plainText(lastRequest),
        };
        return { ...(await world.call("POST", `${this.#route}/end`, ending)), thrown };
      } finally {
        await emulator.close();
      }
    });
  }

  /**
   * Nothing can stop code that outlasts its hang or an interruption, so it is left behind.
   *
   * @param {() => unknown} part The test, or its cleanup.
   * @param {Control} world
   * @param {Scope} scope
   */
  async #play(part, world, scope) {
    const done = new AbortController();
    const { signal } = this.#interruption;
    let isRunning = true;
    try {
      await Promise.race([
        (async () => await part())().finally(() => (isRunning = false)),
        this.#rejectOnHang(world, done.signal),
        signal.aborted ? delay(POLL_MS) : once(signal, "abort", { signal: done.signal }),
      ]);
    } finally {
      done.abort();
      scope.isLeftBehind ||= isRunning;
    }
  }

  /**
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

  /** @param {unknown[]} thrown */
  #endingOf(thrown) {
    if (thrown.length === 0) return { outcome: "passed" };
    const [first] = thrown;
    return {
      outcome: thrown.every((error) => this.#isPermitted(error)) ? "raised" : "failed",
      error: headline(first),
      assertion: isAssertion(first) ? plainText(sourceIn(first) || "an assertion") : "",
    };
  }

  /** @param {unknown} error */
  #isPermitted(error) {
    if (isAssertion(error) || error instanceof EmulatorError) return false;
    return this.#mayRaise.some((kind) => error instanceof kind);
  }
}

/**
 * Node and Chai name their assertions, Jest names their class, and the rest give their values.
 *
 * @param {unknown} thrown
 */
function isAssertion(thrown) {
  const error = Object(thrown);
  const isNamed = [error.name, error.constructor?.name].some((it) => /AssertionError$/.test(it));
  return isNamed || "matcherResult" in error || ("actual" in error && "expected" in error);
}

/**
 * @template T
 * @param {T | T[]} [given]
 * @returns {T[]}
 */
function several(given = []) {
  return Array.isArray(given) ? given : [given];
}

module.exports = { Exploration };
