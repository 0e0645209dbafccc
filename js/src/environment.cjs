// Aims an SDK at the emulator by its environment variables, and away from the real API.

// Other `ANTHROPIC_` variables, such as an agent's id or a model, are the application's own.
const CREDENTIAL = /^ANTHROPIC_.*(KEY|TOKEN|SECRET|PROFILE|HEADERS|FEDERATION|ACCOUNT)/;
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
    ANTHROPIC_ENVIRONMENT_KEY: apiKey,
    ANTHROPIC_WEBHOOK_SIGNING_KEY: WEBHOOK_SECRET,
    NO_PROXY: noProxy,
    no_proxy: noProxy,
  };
}

let users = 0;
/** @type {Map<string, string | undefined>} */
const originals = new Map();

/**
 * Set these variables and hide real credentials, until the last of those who have asked is done.
 *
 * @param {Record<string, string | undefined>} variables
 * @returns {() => void} What to call when done.
 */
function pointEnvironmentAt(variables) {
  users++;
  const credentials = Object.keys(process.env).filter((name) => CREDENTIAL.test(name));
  for (const name of [...credentials, ...Object.keys(variables)]) {
    if (!originals.has(name)) originals.set(name, process.env[name]);
    setVariable(name, variables[name]);
  }
  return () => {
    if (--users > 0) return;
    for (const [name, value] of originals) setVariable(name, value);
    originals.clear();
  };
}

/**
 * @param {string} name
 * @param {string | undefined} value
 */
function setVariable(name, value) {
  if (value === undefined) Reflect.deleteProperty(process.env, name);
  else process.env[name] = value;
}

module.exports = { pointEnvironmentAt, variablesFor };
