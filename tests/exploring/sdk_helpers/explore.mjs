// Explores the SDK's tool runner or its worker through the control routes, and prints the result.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

const [helper, options] = process.argv.slice(2);

async function control(apiKey, path, body = {}, method = "POST") {
  const response = await fetch(`${process.env.ANTHROPIC_BASE_URL}/_emulator/${path}`, {
    method,
    headers: { "x-api-key": apiKey },
    body: method === "GET" ? undefined : typeof body === "string" ? body : JSON.stringify(body),
  });
  assert.equal(response.status, 200, await response.clone().text());
  return response.json();
}

/** As the application would, which is not what is explored here. */
async function start(apiKey, sessions, environment_id) {
  const initial_events = [{ type: "user.message", content: [{ type: "text", text: "Go" }] }];
  for (;;) {
    const params = { agent: "lead", environment_id, initial_events };
    await sessions.create(params, { maxRetries: 0 }).catch(() => {});
    const { data } = await control(apiKey, "threads", {}, "GET");
    if (data.length > 0) return data[0].session_id;
  }
}

async function test(apiKey) {
  const shouted = [];
  const shout = betaTool({
    name: "shout",
    description: "Shouts.",
    inputSchema: { type: "object" },
    run: ({ word }) => (shouted.push(word), word.toUpperCase()),
  });
  const { sessions, environments } = new Anthropic({ apiKey, logLevel: "off" }).beta;
  const environmentId = helper === "worker" ? "env_own" : "cloud";
  const id = await start(apiKey, sessions, environmentId);

  if (helper === "worker") {
    const { key } = await control(apiKey, `environments/${environmentId}/key`);
    const stop = new AbortController();
    const worker = environments.work.worker({ environmentId, environmentKey: key, tools: [shout] });
    const running = worker.run(stop.signal).catch(() => {});
    try {
      await control(apiKey, "wait", { type: "agent.message", timeout: 60 });
    } finally {
      stop.abort();
      await running;
    }
  } else {
    for await (const call of sessions.events.toolRunner(id, { tools: [shout], maxIdleMs: 50 })) {
      assert.equal(call.isError, false);
    }
  }
  const { data } = await control(apiKey, "events?type=agent.message", {}, "GET");
  assert.deepEqual([shouted, data[0]?.content[0].text], [["kelp", "reef"], "KELP REEF"]);
}

const { id } = await control("", "explorations", options);
let result = null;
const errors = new Map();
while (!result) {
  const apiKey = `emu-${randomUUID()}`;
  await control(apiKey, "scenarios", readFileSync("scenario.yaml", "utf8"));
  const { run } = await control(apiKey, `explorations/${id}/begin`);
  await test(apiKey).catch((error) => errors.set(run, error.message));
  const outcome = errors.has(run) ? "failed" : "passed";
  ({ result } = await control(apiKey, `explorations/${id}/end`, { outcome }));
  await control(apiKey, "world", {}, "DELETE");
}
console.log(JSON.stringify({ ...result, error: errors.get(result.run) }));
