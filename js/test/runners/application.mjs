// An application that knows nothing of the emulator. Its variables lead to a decoy on loopback.

import { AnthropicAws } from "@anthropic-ai/aws-sdk";
import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import { AnthropicGoogleCloud } from "@anthropic-ai/google-cloud-sdk";
import Anthropic from "@anthropic-ai/sdk";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import undici from "undici";

const require = createRequire(import.meta.url);
const envAtImport = { ...process.env };
const fetchAtImport = fetch;

export const baseURL = String(process.env.DECOY_URL);
export const own = { baseURL, apiKey: "real" };
export const HEADERS = { "anthropic-version": "2023-06-01", "x-api-key": "real" };
export const client = new Anthropic();

/** A credential chain, which must not run. */
async function signIn() {
  await fetch(`${baseURL}/sign-in`);
  return { token: "real", expiresAt: null, accessKeyId: "real", secretAccessKey: "real" };
}
const aws = { baseURL, awsRegion: "us-east-1", providerChainResolver: async () => signIn };
const proxy = new undici.ProxyAgent(baseURL);

export const bedrock = new AnthropicBedrock(aws);

/** @type {Record<string, { models: { list(): Promise<unknown> } }>} */
const clients = {
  "the variables at import": client,
  "the SDK's CommonJS copy": new (require("@anthropic-ai/sdk").Anthropic)({ credentials: signIn }),
  "a URL and a key of its own": new Anthropic(own),
  "a copy with other options": new Anthropic(own).withOptions({ maxRetries: 0 }),
  "no key at all": new Anthropic({ baseURL, apiKey: null, authToken: null }),
  "a gateway's prefix": new Anthropic({ ...own, baseURL: `${baseURL}/v1/team/anthropic` }),
  "a proxy": new Anthropic({ ...own, fetchOptions: /** @type {{}} */ ({ dispatcher: proxy }) }),
  "a fetch that has a proxy": new Anthropic({
    ...own,
    fetch: (url, init) => /** @type {any} */ (undici).fetch(url, { ...init, dispatcher: proxy }),
  }),
  "a fetch that names the host": new Anthropic({
    ...own,
    fetch: (url, init) => fetchAtImport(baseURL + new URL(String(url)).pathname, init),
  }),
  "a profile on disk": new Anthropic({ profile: "default" }),
  "a token provider": new Anthropic({ credentials: signIn }),
  "a function for the key": new Anthropic({ apiKey: async () => (await signIn()).token }),
  "workload identity": new Anthropic({
    config: {
      organization_id: "org",
      authentication: {
        type: "oidc_federation",
        federation_rule_id: "rule",
        identity_token: { source: "file", path: import.meta.filename },
      },
    },
  }),
  AWS: new AnthropicAws({ ...aws, workspaceId: "wrkspc_1" }),
  "Google Cloud": new AnthropicGoogleCloud({
    baseURL: `${baseURL}/v1/projects/p/invoke`,
    bearerTokenProvider: async () => (await signIn()).token,
  }),
};

/** A program that lists the models once, and again for each line that it reads. */
export const PROGRAM = [
  "-e",
  `const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key } = process.env;
  const headers = { "anthropic-version": "2023-06-01", "x-api-key": key };
  const list = () => fetch(url + "/v1/models", { headers }).then((r) => console.log(r.status));
  process.argv[1] === "serve" ? process.stdin.on("data", list) : list();`,
];

/** As `dotenv.config({ override: true })` does. */
function overrideVariables() {
  Object.assign(process.env, { ANTHROPIC_BASE_URL: baseURL, ANTHROPIC_API_KEY: "real" });
}

export const inSubprocess = (env = process.env) =>
  promisify(execFile)(process.execPath, PROGRAM, { env });

/**
 * @param {string} kind The code that gives a client's class.
 * @param {object} options
 */
function listInSubprocess(kind, options) {
  const code = `new (${kind})(${JSON.stringify(options)}).models.list()`;
  return promisify(execFile)(process.execPath, ["-e", code]);
}

/** @type {Record<string, () => unknown>} Each way lists the models once. */
export const WAYS = {
  ...Object.fromEntries(
    Object.entries(clients).map(([name, each]) => [name, () => each.models.list()]),
  ),
  "a new client": () => new Anthropic().models.list(),
  "a new client after dotenv": () => (overrideVariables(), new Anthropic().models.list()),
  "bare fetch": () => fetchAtImport(`${baseURL}/v1/models`, { headers: HEADERS }),
  "a pool of undici": async () => {
    const pool = new undici.Pool(baseURL);
    const request = { origin: baseURL, path: "/v1/models", headers: HEADERS };
    await (await pool.request({ ...request, method: "GET" })).body.dump();
  },
  "node:http": async () => {
    const [response] = await once(
      http.get(`${baseURL}/v1/models`, { headers: HEADERS }),
      "response",
    );
    response.resume();
  },
  "a subprocess with the variables at import": () => inSubprocess(envAtImport),
  "a subprocess that names a profile": () =>
    listInSubprocess(`require("@anthropic-ai/sdk").Anthropic`, { profile: "default" }),
  "a subprocess on AWS": () =>
    listInSubprocess(`require("@anthropic-ai/aws-sdk").AnthropicAws`, {
      awsRegion: "us-east-1",
      workspaceId: "wrkspc_1",
    }),
  "a thread after dotenv": () => {
    overrideVariables();
    return once(new Worker(String(PROGRAM[1]), { eval: true, stdout: true }), "exit");
  },
  "a subprocess after dotenv": () => (overrideVariables(), execFileSync(process.execPath, PROGRAM)),
};
