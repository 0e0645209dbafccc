// Calls to the control API. They use `node:http`, since tests often replace `fetch`.

const http = require("node:http");
const { text } = require("node:stream/consumers");
const { URL } = require("node:url"); // jsdom replaces the global one.
const { inspect, stripVTControlCharacters, toUSVString } = require("node:util");

const OWN_WORDS = /^emulator: /;
const WAIT_FAILED = 408;
const VERDICT_FAILED = 409;
const SLACK_SECONDS = 30;
const HEADLINE_LENGTH = 1000;

// Our own, which takes no proxy from the environment. Its idle sockets keep no process alive.
const agent = new http.Agent({ keepAlive: true });

class EmulatorError extends Error {
  /** @override */
  name = "EmulatorError";
}

class WaitTimeoutError extends EmulatorError {
  /** @override */
  name = "WaitTimeoutError";
}

/** One world of one server. */
class Control {
  /**
   * @param {string} url
   * @param {string} apiKey
   */
  constructor(url, apiKey) {
    if (!URL.canParse(url) || new URL(url).protocol !== "http:") {
      throw unexpected("a URL such as http://127.0.0.1:4100", url);
    }
    this.url = url.replace(/\/+$/, "");
    this.apiKey = apiKey;
  }

  /**
   * Arguments that are undefined are left out. A GET or a DELETE carries them in its query.
   * An answer that is a file comes as its `name` and its `content`.
   *
   * @param {"GET" | "POST" | "DELETE"} method
   * @param {string} path
   * @param {Record<string, any>} [values]
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async call(method, path, values = {}, signal) {
    const query = method === "POST" ? "" : queryOf(values);
    const body = method === "POST" ? JSON.stringify(values) : undefined;
    const waited = Math.min(Math.max(Number(values.timeout) || 0, 0), 86_400);
    const options = { method, signal, timeout: (waited + SLACK_SECONDS) * 1000 };

    let response, content;
    try {
      response = await this.#send(`${this.url}/_emulator/${path}${query}`, options, body);
      content = await text(response);
    } catch (cause) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause);
      throw new EmulatorError(`no emulator answers at ${this.url}: ${code ?? message}`);
    }

    const status = response.statusCode;
    const isJson = response.headers["content-type"] === "application/json";
    const answer = isJson ? JSON.parse(content) : content;
    const name = response.headers["content-disposition"]?.split("''")[1];
    if (status === 200) return name ? { name: decodeURIComponent(name), content } : answer;
    if (status === VERDICT_FAILED && !isJson) throw new EmulatorError(content.trimEnd());
    const message =
      answer?.error?.message?.replace(OWN_WORDS, "") ??
      `${this.url} is not an emulator: it answered ${String(status)}`;
    throw status === WAIT_FAILED ? new WaitTimeoutError(message) : new EmulatorError(message);
  }

  /**
   * @param {string} target
   * @param {http.RequestOptions} options
   * @param {string | undefined} body
   * @returns {Promise<http.IncomingMessage>}
   */
  #send(target, options, body) {
    return new Promise((resolve, reject) => {
      const headers = { "x-api-key": this.apiKey };
      const request = http.request(target, { ...options, agent, headers }, resolve);
      request.on("timeout", () => request.destroy(new Error("timed out")));
      request.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
        const wasClosedWhileIdle = request.reusedSocket && error.code === "ECONNRESET";
        if (wasClosedWhileIdle) resolve(this.#send(target, options, body));
        else reject(error);
      });
      request.end(body);
    });
  }
}

/** @param {Record<string, any>} values */
function queryOf(values) {
  const stated = Object.entries(values).filter(([, value]) => value !== undefined);
  for (const [key, value] of stated) {
    // As "[object Object]" or "null", a filter would match nothing, and nobody would be told.
    if (typeof value === "object") throw unexpected(`text for "${key}"`, value);
  }
  return `?${new URLSearchParams(stated).toString()}`;
}

/**
 * A name, as a part of a route's path.
 *
 * @param {unknown} name
 */
function segment(name) {
  if (typeof name === "string" && name) return encodeURIComponent(name);
  throw unexpected("a name", name);
}

/**
 * A last argument, checked because most runners check no types, and text spreads as its letters.
 *
 * @template {object} T
 * @param {T} [options]
 * @returns {Partial<T>}
 */
function optionsIn(options) {
  if (options === undefined) return {};
  if (isObject(options)) return options;
  throw unexpected("an object of options", options);
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {string} expected
 * @param {unknown} given
 */
function unexpected(expected, given) {
  const stated = typeof given === "function" ? "a function" : JSON.stringify(given);
  return new EmulatorError(`expected ${expected}, not ${stated}`);
}

/**
 * Anything can be thrown, also what `String` refuses or turns into "[object Object]".
 *
 * @param {unknown} thrown
 */
function shown(thrown) {
  return typeof thrown === "string" ? thrown : inspect(thrown, { breakLength: Infinity });
}

/** @param {unknown} thrown */
function headline(thrown) {
  return plainText(shown(thrown).split("\n", 1).join().slice(0, HEADLINE_LENGTH)) || "Error";
}

/**
 * Without a runner's colours, and without a lone surrogate, which the server would refuse.
 *
 * @param {string} text
 */
function plainText(text) {
  return toUSVString(stripVTControlCharacters(text));
}

module.exports = {
  Control,
  EmulatorError,
  WaitTimeoutError,
  headline,
  isObject,
  optionsIn,
  plainText,
  segment,
  shown,
  unexpected,
};
