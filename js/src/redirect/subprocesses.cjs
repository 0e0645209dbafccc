// Gives a subprocess the variables of the test that starts it. `process.env` cannot: concurrent
// tests share it, dotenv may override it, and an application may have copied it at import.

const childProcess = require("node:child_process");
const { URL } = require("node:url");
const threads = require("node:worker_threads");
const { isObject } = require("../control.cjs");
const { pointedAt, variablesFor } = require("../environment.cjs");
const { RUN_KEY, nodeGlobals } = require("../worker.cjs");
const { standInProfiles } = require("./profiles.cjs");
const { WORKER_KEY_PREFIX, destinationOf } = require("./routing.cjs");
const { wrap } = require("./wrapping.cjs");

const API = "https://api.anthropic.com";
const NOWHERE = "http://127.0.0.1:0";
// A test or a worker may hand these to its subprocess on purpose. They open nothing at the API.
const HANDED_ON = /^ANTHROPIC_(WEBHOOK_SIGNING_KEY|WORK_SECRET)$/;

function interceptSubprocesses() {
  // Each asynchronous way to start a process ends in this method.
  wrap(childProcess.ChildProcess?.prototype, "spawn", (spawn, [options]) => {
    /** @type {string[]} */
    const pairs = options?.envPairs ?? [];
    const env = environmentFor(Object.fromEntries(pairs.map((pair) => pair.split(/(?<!^)=(.*)/s))));
    if (!env) return spawn(options);
    return spawn({ ...options, envPairs: Object.entries(env).map((pair) => pair.join("=")) });
  });

  for (const name of ["execFileSync", "execSync", "spawnSync"]) {
    wrap(childProcess, name, (run, values) => {
      const options = values.find(isObject);
      const env = environmentFor(options?.env ?? nodeGlobals.process.env);
      if (!env) return run(...values);
      const [command, ...rest] = values;
      return run(command, ...rest.filter(Array.isArray), { ...options, env });
    });
  }

  wrap(threads, "Worker", (start, [file, options]) => {
    const isShared = options?.env === threads.SHARE_ENV;
    const env = !isShared && environmentFor(options?.env ?? nodeGlobals.process.env);
    return start(file, env ? { ...options, env } : options);
  });
}

/**
 * Undefined if a request from a process with these variables would be left alone.
 *
 * @param {NodeJS.ProcessEnv} given
 */
function environmentFor(given) {
  const { ANTHROPIC_BASE_URL: url = "", ANTHROPIC_API_KEY: key = "" } = given;
  const target = destinationOf(new URL(URL.canParse(url) ? url : API), { "x-api-key": key });
  if (!target) return undefined;
  if ("refusal" in target) return leadingTo(given, NOWHERE, RUN_KEY);

  const env = leadingTo(given, target.url, target.isShared ? RUN_KEY : target.apiKey);
  for (const [name, value = ""] of Object.entries(given)) {
    if (HANDED_ON.test(name) || WORKER_KEY_PREFIX.test(value)) env[name] = value;
  }
  // The test has taken the key away, to see what its program does without one.
  if (url === target.url && !key) delete env.ANTHROPIC_API_KEY;
  return env;
}

/**
 * @param {NodeJS.ProcessEnv} given
 * @param {string} url
 * @param {string} apiKey
 */
function leadingTo(given, url, apiKey) {
  const env = pointedAt(given, variablesFor(url, apiKey));
  const profiles = standInProfiles(given, url, apiKey);
  if (profiles) env.ANTHROPIC_CONFIG_DIR = profiles;
  // Either of the next two is an error beside certain arguments, so neither is set unasked.
  if (given.AWS_BEARER_TOKEN_BEDROCK) env.AWS_BEARER_TOKEN_BEDROCK = apiKey;
  if (given.ANTHROPIC_FOUNDRY_BASE_URL || given.ANTHROPIC_FOUNDRY_RESOURCE) {
    env.ANTHROPIC_FOUNDRY_BASE_URL = url;
    delete env.ANTHROPIC_FOUNDRY_RESOURCE;
  }
  return env;
}

module.exports = { interceptSubprocesses };
