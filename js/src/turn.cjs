// What an agent's function is given. Each step of a script is one of its methods.

const { EmulatorError } = require("./control.cjs");

/**
 * @import { Json } from "../types/data.cjs"
 * @import { Tasks, ToolCall, ToolResult, Turn as Declared } from "../types/turn.cjs"
 */

/** @implements {Declared} */
class Turn {
  #view;
  #takeSteps;

  /**
   * @param {Json} view
   * @param {(steps: unknown[]) => Promise<Json>} takeSteps Resolves to the view after them.
   */
  constructor(view, takeSteps) {
    this.message = view.message;
    this.name = view.name;
    this.agent = view.agent;
    this.threadId = view.thread_id;
    this.sessionId = view.session_id;
    this.index = view.index;
    this.isPrimary = view.is_primary;
    this.isRevision = view.is_revision;
    this.#view = view;
    this.#takeSteps = takeSteps;
  }

  /** @type {Declared["say"]} */
  async say(text, { hold, sleep } = {}) {
    await this.#take({ say: text }, ...(hold ? [{ hold }] : []), ...(sleep ? [{ sleep }] : []));
  }

  async think() {
    await this.#take("think");
  }

  /** @type {Declared["report"]} */
  async report(text) {
    await this.#take({ report: text });
  }

  /** @type {Declared["tell"]} */
  async tell(text) {
    await this.#take({ tell: text });
  }

  /** @type {Declared["tool"]} */
  async tool(name, input, options) {
    const { results } = await this.#take({ tool: toolCall({ name, input, ...options }) });
    return toolResult(results[0]);
  }

  /** @type {Declared["tools"]} */
  async tools(...calls) {
    return (await this.#take({ tool: calls.map(toolCall) })).results.map(toolResult);
  }

  /** @type {Declared["delegate"]} */
  async delegate(...tasks) {
    await this.#take({ delegate: tasks });
    return this.#reportsOf(tasks.flatMap(namesIn));
  }

  /** @type {Declared["followUp"]} */
  async followUp(...tasks) {
    await this.#take({ follow_up: tasks });
    return this.#reportsOf(tasks.flatMap(namesIn));
  }

  /** @type {Declared["wait"]} */
  async wait(...names) {
    const { reports } = await this.#take(names.length > 0 ? { await: names } : "await");
    return this.#reportsOf(names.length > 0 ? names : Object.keys(reports));
  }

  /** @type {Declared["reports"]} */
  reports(name) {
    return this.#copies(name).flatMap((report) => (report ? [report.text] : []));
  }

  /** @type {Declared["advise"]} */
  async advise(text, options) {
    await this.#take({ advise: { text, ...options } });
  }

  /** @type {Declared["workflow"]} */
  async workflow(name, phases, options) {
    await this.#take({ workflow: { name, phases, ...options } });
    return this.#reportsOf([name])[name];
  }

  /** @type {Declared["stopWorkflow"]} */
  async stopWorkflow(name) {
    await this.#take({ stop_workflow: name });
  }

  /** @type {Declared["hold"]} */
  async hold(name) {
    await this.#take({ hold: name });
  }

  /** @type {Declared["sleep"]} */
  async sleep(duration) {
    await this.#take({ sleep: duration });
  }

  /** @type {Declared["error"]} */
  async error(type = "unknown_error", options) {
    await this.#take({ error: { type, ...options } });
  }

  /** @type {Declared["refuse"]} */
  async refuse(options) {
    await this.#take(options ? { refuse: options } : "refuse");
  }

  /** @type {Declared["together"]} */
  async together({ tools, delegate, followUp, tell }) {
    const steps = { tool: tools?.map(toolCall), delegate, follow_up: followUp, tell };
    const stated = Object.entries(steps).flatMap(([key, value]) =>
      value ? [{ [key]: value }] : [],
    );
    return (await this.#take({ together: stated })).results.map(toolResult);
  }

  async nextRequest() {
    await this.#take("next_request");
  }

  async compact() {
    await this.#take("compact");
  }

  /** @type {Declared["usage"]} */
  async usage(tokens) {
    await this.#take({ usage: tokens });
  }

  /** @type {Declared["emit"]} */
  async emit(event) {
    await this.#take({ emit: event });
  }

  async improvise() {
    await this.#take("improvise");
  }

  /** @param {unknown[]} steps */
  async #take(...steps) {
    return (this.#view = await this.#takeSteps(steps));
  }

  /**
   * @param {string} name
   * @returns {({ text: string } | null)[]}
   */
  #copies(name) {
    return this.#view.reports[name.normalize()] ?? [null];
  }

  /**
   * Those of copies are joined by newlines, as in a script.
   *
   * @param {string[]} names
   */
  #reportsOf(names) {
    const complete = names.filter((name) => this.#copies(name).every(Boolean));
    return Object.fromEntries(
      complete.map((name) => [name, this.reports(name).filter(Boolean).join("\n")]),
    );
  }
}

/** @param {ToolCall} call */
function toolCall({ writes, ...keys }) {
  const files = Object.entries(writes ?? {}).map(([path, data]) => ({
    path,
    base64: Buffer.from(data).toString("base64"),
  }));
  return files.length > 0 ? { ...keys, writes: files } : keys;
}

/**
 * @param {Json} result
 * @returns {ToolResult}
 */
function toolResult({ name, text, content, is_error: isError, denied }) {
  function json() {
    try {
      return JSON.parse(text);
    } catch {
      throw new EmulatorError(`the result of "${name}" is no JSON: "${text.slice(0, 200)}"`);
    }
  }
  return { name, text, content, isError, denied, json };
}

/**
 * @param {Tasks} tasks
 * @returns {string[]}
 */
function namesIn(tasks) {
  return "agent" in tasks && "task" in tasks ? [tasks.as ?? tasks.agent] : Object.keys(tasks);
}

module.exports = { Turn };
