// Whether a request is redirected, and what is sent in its place. Each interceptor asks here.

const { URL } = require("node:url"); // jsdom replaces the global one.
const { EmulatorError, unexpected } = require("../control.cjs");
const { RUN_PREFIX, lasting } = require("../worker.cjs");
const { currentTarget } = require("./scopes.cjs");

/**
 * @import { Refusal, World } from "./scopes.cjs"
 * @typedef {Record<string, string>} Fields A request's headers, with their names in lower case.
 */

/** Marks the requests of `emulator.client`, which means its own world even in another's test. */
const OWN_CLIENT = "x-emulator-client";
/** Marks a request whose key is ours, since a client's own `fetch` may aim it at a gateway again. */
const REDIRECTED = "x-emulator-redirected";

// A gateway's credential may be in any header, so these are the only ones that are sent on.
const KEPT =
  /^(accept.*|anthropic-.*|content-.*|x-stainless-.*|idempotency-key|last-event-id|user-agent)$/;
const LOOPBACK = /^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost)$/;
// The last "/v1/" is the API's, since a gateway's prefix may have one too. Bedrock has "/model/".
const PATH_PREFIX = /^.*(?=\/v1\/)|^.*(?=\/model\/)/;
const WORKER_KEY_PREFIX = /^sk-ant-oat01-emu-[^-]*-/;

const FREED = { refusal: "the world of this request has been freed" };
const UNSEEN_SIGN_IN =
  "a bundled copy of the SDK may not sign in during a test, since it could save the emulator's " +
  "token in your profile; give its client an apiKey";

const known = lasting("emulators", () => ({
  /** @type {Set<string>} */
  servers: new Set(),
  /** @type {Set<string>} */
  freedKeys: new Set(),
}));

/** @param {string} url */
function noteEmulator(url) {
  known.servers.add(serverOf(new URL(url)));
}

/** @param {string} apiKey */
function noteFreed(apiKey) {
  known.freedKeys.add(apiKey);
}

/**
 * The option `passthrough`, checked.
 *
 * @param {unknown} [given]
 */
function passthroughIn(given = []) {
  return [given].flat().map((each) => {
    if (/^https?:\/\//i.test(String(each)) && URL.canParse(String(each))) return String(each);
    throw unexpected('a URL such as https://gateway.example in "passthrough"', each);
  });
}

/**
 * Where a request for the API goes instead. Undefined means that it is left alone.
 *
 * @param {URL} url
 * @param {Fields} headers
 * @returns {World | Refusal | undefined}
 */
function destinationOf(url, headers) {
  const key = worldKeyIn(headers);
  const isFreed = known.freedKeys.has(key);
  if (OWN_CLIENT in headers && !isFreed) return undefined;

  const target = currentTarget();
  if (!target) return isFreed ? FREED : undefined;
  const isEmulator = known.servers.has(serverOf(url));
  const isOtherWorld = key.startsWith("emu-") && !key.startsWith(RUN_PREFIX) && !isFreed;
  if (isOtherWorld && (isEmulator || LOOPBACK.test(url.hostname))) return undefined;
  if ("refusal" in target) return target;
  if (known.freedKeys.has(target.apiKey)) return FREED;

  if (target.passthrough.some((prefix) => isBelow(url, new URL(prefix)))) return undefined;
  if (serverOf(url) === serverOf(new URL(target.url))) return target;
  const hasChosenKey = key === target.apiKey && !(REDIRECTED in headers);
  const testsGateway = hasChosenKey && LOOPBACK.test(url.hostname);
  return isEmulator || testsGateway ? undefined : target;
}

/**
 * The request to send in place of this one, if it is for the API and is not left alone.
 *
 * @param {URL} url
 * @param {Fields} headers
 * @throws {EmulatorError} If the request can go nowhere.
 */
function redirect(url, headers) {
  const world = isForApi(url, headers) && destinationOf(url, headers);
  if (!world) return undefined;
  if ("refusal" in world) throw new EmulatorError(`emulator: ${world.refusal}`);
  // The copies that `sdk.cjs` has reached never ask for a token.
  const isSdk = /^anthropic/i.test(headers["user-agent"] ?? "");
  if (isSdk && url.pathname.endsWith("/v1/oauth/token")) {
    throw new EmulatorError(`emulator: ${UNSEEN_SIGN_IN}`);
  }

  const fields = Object.entries(headers);
  // A key that this world has issued to a worker may do less than the world's own, so it stays.
  const own = fields.filter(([name, value]) => worldKeyIn({ [name]: value }) === world.apiKey);
  const path = url.pathname.replace(PATH_PREFIX, "");
  return {
    url: new URL(`${world.url}${path}${url.search}`),
    headers: /** @type {Fields} */ (
      Object.fromEntries([
        ...fields.filter(([name]) => KEPT.test(name)),
        ...(own.length > 0 ? own : [["x-api-key", world.apiKey]]),
        [REDIRECTED, "true"],
      ])
    ),
  };
}

/**
 * @param {URL} url
 * @param {Fields} headers
 */
function isForApi(url, headers) {
  return (
    "anthropic-version" in headers ||
    "anthropic-beta" in headers || // A token's refresh has no version.
    /^Anthropic\w*\//.test(headers["user-agent"] ?? "") || // Bedrock and Vertex have neither.
    url.hostname === "api.anthropic.com"
  );
}

/**
 * @param {unknown} headers An object, pairs, or names and values in turn.
 * @returns {Fields}
 */
function fieldsOf(headers) {
  const given = Object(headers);
  const list = Symbol.iterator in given ? [...given] : Object.entries(given);
  const isFlat = !Array.isArray(list[0]);
  const pairs = isFlat ? list.flatMap((name, i) => (i % 2 ? [] : [[name, list[i + 1]]])) : list;
  return Object.fromEntries(
    pairs
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [String(name).toLowerCase(), String(value)]),
  );
}

/**
 * The request's key. For a worker's key, that of the world which has issued it.
 *
 * @param {Fields} headers
 */
function worldKeyIn(headers) {
  const key = headers["x-api-key"] || (headers.authorization ?? "").replace(/^bearer /i, "");
  return key.replace(WORKER_KEY_PREFIX, "");
}

/**
 * The origin, with one name for loopback.
 *
 * @param {URL} url
 */
function serverOf(url) {
  return url.origin.replace("//localhost", "//127.0.0.1");
}

/**
 * @param {URL} url
 * @param {URL} prefix
 */
function isBelow(url, prefix) {
  const folder = prefix.pathname.replace(/\/*$/, "/");
  return url.origin === prefix.origin && `${url.pathname}/`.startsWith(folder);
}

module.exports = {
  OWN_CLIENT,
  WORKER_KEY_PREFIX,
  destinationOf,
  fieldsOf,
  noteEmulator,
  noteFreed,
  passthroughIn,
  redirect,
};
