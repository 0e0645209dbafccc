// Redirects what any HTTP client sends: a bundled copy of the SDK, another library, or bare `fetch`.

const http = require("node:http");
const https = require("node:https");
const { URL, urlToHttpOptions } = require("node:url");
const { isObject } = require("../control.cjs");
const { nodeGlobals } = require("../worker.cjs");
const { fieldsOf, redirect } = require("./routing.cjs");
const { wrap } = require("./wrapping.cjs");

// A dispatcher hands a request on to its pool, and the pool to its connection.
const IS_ROUTED = Symbol.for("managed-agents-emulator.routed");
const GLOBAL_DISPATCHERS = ["undici.globalDispatcher.1", "undici.globalDispatcher.2"];

// Our own, which takes no proxy from the environment.
const agent = new http.Agent();

function interceptTransports() {
  // Clients keep the `fetch` that they were built with, but it looks its dispatcher up each time.
  void nodeGlobals.Headers; // Node loads undici, and so makes the dispatcher, on first use.
  for (const name of GLOBAL_DISPATCHERS) interceptDispatchers(nodeGlobals[Symbol.for(name)]);

  for (const [protocol, module] of Object.entries({ "http:": http, "https:": https })) {
    for (const method of /** @type {const} */ (["request", "get"])) {
      wrap(module, method, (original, values) => {
        const redirected = redirectedArguments(protocol, values);
        return (redirected && module === https ? http[method] : original)(
          .../** @type {[object]} */ (redirected ?? values),
        );
      });
    }
  }
}

/** @param {any} undici The exports of a copy that the project has installed, as for a proxy. */
function interceptUndici(undici) {
  const direct = undici?.Agent && new undici.Agent();
  interceptDispatchers(direct, direct);
}

/**
 * @param {any} sample One of the dispatchers, which all inherit the same method.
 * @param {any} [direct] The dispatcher for redirected requests, if theirs may be a proxy.
 */
function interceptDispatchers(sample, direct) {
  let owner = sample;
  while (owner && !Object.hasOwn(owner, "dispatch")) owner = Object.getPrototypeOf(owner);

  wrap(owner, "dispatch", (dispatch, [options, handler]) => {
    const target = `${options?.origin}`.replace(/\/$/, "") + options?.path;
    if (!URL.canParse(target) || options[IS_ROUTED]) return dispatch(options, handler);
    const request = redirect(new URL(target), fieldsOf(options.headers));
    if (!request) return dispatch({ ...options, [IS_ROUTED]: true }, handler);

    const { url, headers } = request;
    const path = url.pathname + url.search;
    const routed = { ...options, origin: url.origin, path, headers, [IS_ROUTED]: true };
    return direct ? direct.dispatch(routed, handler) : dispatch(routed, handler);
  });
}

/**
 * @param {string} protocol
 * @param {any[]} values The arguments of `http.request`: a URL, options and a callback, or fewer.
 */
function redirectedArguments(protocol, values) {
  const hasUrl = URL.canParse(values[0]);
  const { headers, ...options } = {
    ...(hasUrl && urlToHttpOptions(new URL(values[0]))),
    ...values.slice(hasUrl ? 1 : 0).find(isObject),
  };
  const host = `${options.hostname ?? options.host ?? "localhost"}`.replace(
    /^.*:.*:[^\]]*$/,
    "[$&]",
  );
  const origin = `${protocol}//${host}${options.port ? `:${options.port}` : ""}`;
  const path = options.path ?? "/"; // A whole URL, if the host is a proxy.
  const request = URL.canParse(path, origin) && redirect(new URL(path, origin), fieldsOf(headers));
  if (!request) return undefined;

  const { method, signal, timeout } = options;
  const sent = { method, signal, timeout, agent, headers: request.headers };
  return [request.url.href, sent, values.find((each) => typeof each === "function")];
}

module.exports = { interceptTransports, interceptUndici };
