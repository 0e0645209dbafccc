// Runs agents' functions in the test's process, through the control routes.

const { setTimeout: delay } = require("node:timers/promises");
const { types } = require("node:util");
const { EmulatorError, headline, segment } = require("./control.cjs");
const { placeIn } = require("./frames.cjs");
const { Turn } = require("./turn.cjs");

/**
 * @import { Control } from "./control.cjs"
 * @import { Json } from "../types/data.cjs"
 * @import { AgentFunction, AgentKeys } from "../types/turn.cjs"
 */

const POLL_SECONDS = 30;
const UNWINDING_MS = 1000;

class TurnStopped extends Error {
  /** @override */
  name = "TurnStopped";
}

/** The agents' functions of one handle, until it is reset or closed. */
class Functions {
  #control;
  /** @type {Map<string, AgentFunction>} */
  #functions = new Map();
  /** @type {Set<Promise<void>>} The polls for turns, and the functions that are running. */
  #tasks = new Set();
  /** @type {unknown[]} */
  #failures = [];
  #isStopped = false;

  /** @param {Control} control */
  constructor(control) {
    this.#control = control;
  }

  /**
   * @param {string} given
   * @param {AgentKeys} keys
   * @param {unknown} play
   */
  async add(given, keys, play) {
    if (typeof play !== "function") {
      throw new EmulatorError(`expected a function for "${given}" as the last argument`);
    }
    const { name } = await this.#control.call("POST", "agents", { name: given, ...keys });
    const isNew = !this.#functions.has(name);
    this.#functions.set(name, /** @type {AgentFunction} */ (play));
    if (isNew) this.#track(this.#poll(name));
  }

  /** Unwind every function, and throw what any has thrown. */
  async stop() {
    this.#isStopped = true;
    for (const name of this.#functions.keys()) {
      // The world may be gone, which ends its polls too.
      await this.#control.call("DELETE", `agents/${segment(name)}`).catch(() => undefined);
    }
    // A function may await something of its own for ever.
    const timer = new AbortController();
    await Promise.race([
      Promise.all(this.#tasks),
      delay(UNWINDING_MS, null, { signal: timer.signal }),
    ]);
    timer.abort();
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  /** @param {Promise<void>} task */
  #track(task) {
    this.#tasks.add(task);
    void task.then(() => this.#tasks.delete(task));
  }

  /** @param {string} name */
  async #poll(name) {
    const route = `agents/${segment(name)}/take`;
    try {
      while (!this.#isStopped) {
        const { turn } = await this.#control.call("POST", route, { timeout: POLL_SECONDS });
        const play = this.#functions.get(name);
        if (turn && play) this.#track(this.#play(play, turn));
      }
    } catch {
      this.#functions.delete(name); // The agent has been handed back, or its world is gone.
    }
  }

  /**
   * @param {AgentFunction} play
   * @param {Json} view
   */
  async #play(play, view) {
    let ending = {};
    /** @type {Promise<unknown>} Steps go out one at a time, whether or not they are awaited. */
    let previous = Promise.resolve();
    let isUnwinding = false;
    let hasReturned = false;

    const turn = new Turn(view, (steps) => {
      // A loop that catches every error would otherwise spin for ever.
      if (isUnwinding) return new Promise(() => undefined);
      if (hasReturned) {
        const late = `the function of "${view.name}" took a step after it had returned`;
        this.#failures.push(new EmulatorError(`${late}; await what takes the step`));
        return new Promise(() => undefined);
      }
      const at = placeIn(new Error());
      const taken = previous.then(() => this.#take(view.id, steps, at));
      previous = taken.catch((/** @type {unknown} */ error) => {
        isUnwinding = error instanceof TurnStopped;
      });
      return taken;
    });

    try {
      const returned = await play(turn);
      hasReturned = true;
      await previous;
      checkReturned(view.name, returned);
    } catch (error) {
      if (!(error instanceof TurnStopped)) {
        this.#failures.push(error);
        ending = { error: headline(error), at: placeIn(error) };
      }
    }
    if (this.#isStopped) return;
    await this.#control.call("POST", `turns/${view.id}/end`, ending).catch(() => undefined);
  }

  /**
   * @param {string} id
   * @param {unknown[]} steps
   * @param {string | undefined} at
   */
  async #take(id, steps, at) {
    if (this.#isStopped) throw new TurnStopped("the test has ended");
    let view = await this.#control.call("POST", `turns/${id}/steps`, { steps, at });
    while (view.state === "busy") view = await this.#control.call("POST", `turns/${id}/wait`);
    if (view.state === "stopped") throw new TurnStopped("the turn has been stopped");
    return view;
  }
}

/**
 * @param {string} name The agent's.
 * @param {unknown} returned
 */
function checkReturned(name, returned) {
  const whose = `the function of "${name}"`;
  if (typeof returned === "string") {
    const advice = "pass it to turn.say or turn.report";
    throw new EmulatorError(`${whose} returned "${returned}", which nobody reads; ${advice}`);
  }
  if (typeof returned === "function" || types.isGeneratorObject(returned)) {
    const kind = typeof returned === "function" ? "function" : "generator";
    const advice = "take the steps in an async function";
    throw new EmulatorError(`${whose} returned a ${kind}, whose body never runs; ${advice}`);
  }
}

module.exports = { Functions, TurnStopped };
