// Redirects the SDK's clients before they sign in, whenever they were built.
//
// The transports would catch most of these requests too, but too late: by then a client has
// refreshed a token and rewritten its profile, or asked AWS or Google for credentials, or given up
// for lack of a key. No public hook comes before that, so this module wraps the methods that the SDK
// offers to its subclasses, and the client's `fetch`.

const { AsyncLocalStorage } = require("node:async_hooks");
const { URL } = require("node:url");
const { destinationOf, fieldsOf, redirect } = require("./routing.cjs");
const { currentTarget } = require("./scopes.cjs");
const { wrap } = require("./wrapping.cjs");

/** @import { Wrapper } from "./wrapping.cjs" */

/** @type {WeakSet<object>} */
const guarded = new WeakSet();
/** Holds true while a platform's client adapts a request that it need not sign. */
const unsigned = new AsyncLocalStorage();

/** @param {any} sdk The exports of one copy of the SDK. */
function interceptSdk(sdk) {
  wrap(sdk?.BaseAnthropic?.prototype, "buildRequest", (buildRequest, values, client) => {
    if (!guarded.has(client)) guard(client);
    return buildRequest(...values);
  });
  for (const name of ["request", "requestAPIList"]) {
    wrap(sdk?.BaseAnthropic?.prototype, name, (request, values) => {
      const target = currentTarget();
      if (target && "url" in target) target.onRequest?.();
      return request(...values);
    });
  }
}

/**
 * The client itself is changed, since a platform's subclass would override its prototype.
 *
 * @param {any} client
 */
function guard(client) {
  guarded.add(client);
  wrap(client, "authHeaders", authHeaders);
  wrap(client, "backendMiddleware", backendMiddleware);
  wrap(client, "fetch", fetchFromWorld);
  if (client.skipAuth === false) {
    Object.defineProperty(client, "skipAuth", { get: () => unsigned.getStore() ?? false });
  }
}

/** @type {Wrapper} */
function authHeaders(original, [options], client) {
  const { apiKey, authToken } = client;
  const stated = {
    ...(apiKey && typeof apiKey === "string" && { "x-api-key": apiKey }),
    ...(authToken && typeof authToken === "string" && { authorization: `Bearer ${authToken}` }),
  };
  const headers = { ...stated, ...fieldsOf(client._options?.defaultHeaders) };
  const url = new URL(client.buildURL(options.path, undefined));
  if (!destinationOf(url, headers)) return original(options);
  // `fetchFromWorld` replaces a real key. A client without any would refuse to send.
  return Object.keys(stated).length > 0 ? stated : { "x-api-key": "redirected" };
}

/** @type {Wrapper} */
function backendMiddleware(original, _values, client) {
  return original().map((/** @type {any} */ adapt) => {
    return (/** @type {any} */ request, /** @type {any} */ next, /** @type {any} */ context) => {
      const run = () => adapt(request, next, context);
      if (!destinationOf(new URL(request.url), fieldsOf(request.headers))) return run();
      // Vertex's client cannot adapt a request without signing in.
      return "skipAuth" in client ? unsigned.run(true, run) : next(request);
    };
  });
}

/**
 * @param {(input: unknown, init: unknown) => Promise<Response>} fetch
 * @param {any[]} values
 */
async function fetchFromWorld(fetch, [input, init]) {
  let request;
  try {
    request = redirect(new URL(input.url ?? input), fieldsOf(init?.headers));
  } catch (refusal) {
    // As a failure to connect, the refusal would be retried, and its reason buried.
    const error = { type: "authentication_error", message: Object(refusal).message };
    return Response.json({ type: "error", error }, { status: 401 });
  }
  if (!request) return await fetch(input, init);
  const headers = new Headers(request.headers);
  const direct = { dispatcher: undefined, agent: undefined }; // Either may be a proxy.
  return await fetch(request.url.href, { ...init, ...direct, headers });
}

module.exports = { interceptSdk };
