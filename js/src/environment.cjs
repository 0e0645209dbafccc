// Aims an SDK at the emulator by its environment variables, and away from the real API.

const { lasting, nodeGlobals } = require("./worker.cjs");

// Other `ANTHROPIC_` variables, such as an agent's id or a model, are the application's own.
const CREDENTIAL = /^ANTHROPIC_.*(KEY|TOKEN|SECRET|PROFILE|HEADERS|FEDERATION|ACCOUNT)/;
const PLATFORMS = ["AWS", "BEDROCK", "BEDROCK_MANTLE", "GOOGLE_CLOUD", "VERTEX"];
const WEBHOOK_SECRET = `whsec_${btoa("managed-agents-emulator-webhooks")}`;

/**
 * @param {string} url
 * @param {string} apiKey
 */
function variablesFor(url, apiKey) {
  const exempt = process.env.no_proxy || process.env.NO_PROXY || "";
  const hosts = new Set([...exempt.split(","), new URL(url).hostname].filter(Boolean));
  const noProxy = exempt === "*" ? exempt : [...hosts].join(",");
  return {
    ANTHROPIC_API_KEY: apiKey,
    ANTHROPIC_BASE_URL: url,
    ...Object.fromEntries(PLATFORMS.map((platform) => [`ANTHROPIC_${platform}_BASE_URL`, url])),
    // Without a key, the AWS client would sign with the machine's own credentials.
    ANTHROPIC_AWS_API_KEY: apiKey,
    ANTHROPIC_FOUNDRY_API_KEY: apiKey,
    ANTHROPIC_ENVIRONMENT_KEY: apiKey,
    ANTHROPIC_WEBHOOK_SIGNING_KEY: WEBHOOK_SECRET,
    NO_PROXY: noProxy,
    no_proxy: noProxy,
  };
}

/**
 * A copy of the environment with these variables, and with no real credential.
 *
 * @param {NodeJS.ProcessEnv} env
 * @param {Record<string, string>} variables
 * @returns {NodeJS.ProcessEnv}
 */
function pointedAt(env, variables) {
  const harmless = Object.entries(env).filter(([name]) => !CREDENTIAL.test(name));
  return { ...Object.fromEntries(harmless), ...variables };
}

/** @type {WeakMap<NodeJS.ProcessEnv, Map<string, string | undefined>>} */
const originals = lasting("variables", () => new WeakMap());

/**
 * Set these variables and hide real credentials. Without variables, put everything back.
 *
 * @param {Record<string, string>} [variables]
 */
function pointEnvironmentAt(variables) {
  // Under Jest a test's `process.env` is a copy, and subprocesses inherit Node's own.
  for (const env of new Set([process.env, nodeGlobals.process.env])) {
    for (const [name, value] of originals.get(env) ?? []) setVariable(env, name, value);
    originals.delete(env);
    if (!variables) continue;

    const names = [
      ...Object.keys(env).filter((n) => CREDENTIAL.test(n)),
      ...Object.keys(variables),
    ];
    originals.set(env, new Map(names.map((name) => [name, env[name]])));
    for (const name of names) setVariable(env, name, variables[name]);
  }
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @param {string} name
 * @param {string | undefined} value
 */
function setVariable(env, name, value) {
  if (value === undefined) Reflect.deleteProperty(env, name);
  else env[name] = value;
}

module.exports = { pointEnvironmentAt, pointedAt, variablesFor };
