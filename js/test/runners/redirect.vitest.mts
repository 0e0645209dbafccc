// Run by `runners.test.mjs`, which checks what the decoy has heard. The application comes first.

import {
  HEADERS,
  PROGRAM,
  WAYS,
  baseURL,
  bedrock,
  client,
  inSubprocess,
  own,
} from "./application.mjs";

import Anthropic from "@anthropic-ai/sdk";
import { Emulator } from "managed-agents-emulator";
import { test, testWith } from "managed-agents-emulator/vitest";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { afterAll, afterEach, aroundEach, test as base, beforeAll, describe, expect } from "vitest";
import { playing } from "../harness.mjs";

const createAgent = (name: string) => client.beta.agents.create({ name, model: "claude-opus-5" });
const listed = async (emulator: Emulator) => (await emulator.requests("models.list")).length;
/** The decoy hears the name of each request that is meant for it. */
const callDecoy = (name: string, from = client) => from.get(`/v1/alone/${name}`);

const madeAtImport = await createAgent("at import");

describe("reaches the test's world", () => {
  test.for(Object.entries(WAYS))("with $0", async ([, request], { emulator }) => {
    await request();
    expect(await emulator.requests()).toMatchObject([{ name: "models.list", status: 200 }]);
  });

  test("with Bedrock, to be refused", async ({ emulator }) => {
    const call = bedrock.messages.create({ model: "claude", max_tokens: 1, messages: [] });
    await expect(call).rejects.toThrow(/Bedrock/);
    expect(await emulator.requests()).toHaveLength(1);
  });

  test("with a copy of the SDK that we cannot see, which may not sign in", async ({ emulator }) => {
    const file = createRequire(import.meta.url).resolve("@anthropic-ai/sdk/client.mjs");
    const unseen = await import(`${pathToFileURL(file).href}?unseen`);
    await new unseen.Anthropic(own).models.list();
    const signingIn = new unseen.Anthropic({ profile: "default", maxRetries: 0 }).models.list();
    expect(inspect(await signingIn.catch((error: unknown) => error), { depth: 9 })).toMatch(
      "may not sign in",
    );
    expect(await emulator.requests()).toHaveLength(1);
  });

  test("with no credential in any header", async ({ emulator }) => {
    let sent = new Headers();
    await new Anthropic({
      ...own,
      defaultHeaders: { "gateway-pass": "real" },
      fetch: (url, init) => ((sent = new Headers(init?.headers)), fetch(url, init)),
    }).models.list();
    expect(sent.get("x-api-key")).toBe(emulator.apiKey);
    expect([...sent.values()].join()).not.toContain("real");
  });

  let cached: Anthropic[] | undefined;
  test.for([1, 2])("with cached clients, test %d", async (_, { emulator }) => {
    for (const each of (cached ??= [new Anthropic(), emulator.client])) await each.models.list();
    expect(await listed(emulator)).toBe(2);
  });

  const extended = test.extend("models", { auto: true }, () => client.models.list());
  extended.concurrent.for([1, 2])("from fixture %d", async (_, { emulator }) => {
    expect(await listed(emulator)).toBe(1);
  });

  test.explore("in each explored run", { runs: 2, skip: ["stall"] }, async ({ emulator }) => {
    await client.beta.agents.retrieve(madeAtImport.id, {}, { maxRetries: 5 });
    expect(await emulator.requests("agents.retrieve")).not.toHaveLength(0);
  });
});

describe("with hooks", () => {
  const withLead = testWith({ scenarios: [playing({ say: "Hi" })] });
  let agentId: string, url: string, ask: () => Promise<unknown>;

  beforeAll(async () => {
    await client.beta.agents.retrieve("lead");
    agentId = (await createAgent("in beforeAll")).id;
    const server = createServer((_, response) => {
      client.models.list().then(
        () => response.end(),
        (error: Error) => response.end(error.message),
      );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const child = spawn(process.execPath, [...PROGRAM, "serve"]);
    ask = () => (child.stdin.write("\n"), once(child.stdout, "data"));
    return () => (child.kill(), server.close());
  });
  afterAll(() => client.beta.agents.archive(agentId));

  withLead.for([1, 2])("test %d has what beforeAll started", async (_, { emulator }) => {
    await Promise.all([fetch(url), ask()]);
    expect(await listed(emulator)).toBe(2);
    expect(await client.beta.agents.retrieve(agentId)).toMatchObject({ name: "in beforeAll" });
  });

  describe.concurrent("a server that concurrent tests share", () => {
    const steps = new EventTarget();
    const [hasStarted, hasEnded] = [once(steps, "start"), once(steps, "end")];
    test("has no test to work for", async () => {
      await hasStarted;
      const answer = await (await fetch(url)).text();
      steps.dispatchEvent(new Event("end"));
      expect(answer).toMatch("several tests are running");
    });
    test("while this one runs too", () => (steps.dispatchEvent(new Event("start")), hasEnded));
  });

  describe("around a test", () => {
    let sessionId: string;
    aroundEach(async (runTest) => {
      await runTest();
      await client.beta.sessions.delete(sessionId);
    });
    afterEach(() => client.beta.sessions.retrieve(sessionId));
    withLead("they are in its world", async () => {
      ({ id: sessionId } = await client.beta.sessions.create({
        agent: "lead",
        environment_id: "env",
      }));
    });
  });
});

describe("ids stay valid", () => {
  let made: Promise<{ id: string }> | undefined;
  test.for([1, 2])("test %d starts empty, and finds what it names", async () => {
    expect((await client.beta.agents.list()).data).toEqual([]);
    const { id } = await (made ??= createAgent("on first use"));
    expect((await client.beta.agents.retrieve(id)).name).toBe("on first use");
  });
});

describe.concurrent("each concurrent test has its own requests", () => {
  let cached: Anthropic | undefined;
  test.for([1, 2, 3, 4, 5, 6, 7])("test %d", async (count, { emulator }) => {
    for (let i = 0; i < count; i++) await (cached ??= new Anthropic()).models.list();
    await WAYS["a profile on disk"]?.();
    await WAYS["bare fetch"]?.();
    if (count < 3) await inSubprocess();
    expect(await listed(emulator)).toBe(count + (count < 3 ? 3 : 2));
  });
  base("a test that does not use the emulator", () => callDecoy("concurrent"));
});

describe("is left alone", () => {
  base("a test that does not use the emulator", () => callDecoy("test", new Anthropic()));

  describe("a suite without such tests", () => {
    beforeAll(() => callDecoy("suite", new Anthropic()));
    base("has its own variables", () => expect(process.env.ANTHROPIC_API_KEY).toBe("real"));
  });

  test("other traffic", () => fetch(`${baseURL}/v1/alone/traffic`));

  test("a gateway on loopback that gets the world's key", () =>
    callDecoy("gateway", new Anthropic({ baseURL })));

  testWith({ passthrough: `${baseURL}/v1/alone` })("a URL in passthrough", async ({ emulator }) => {
    await callDecoy("passthrough");
    await fetch(`${baseURL}/v1/alone-not`, { headers: HEADERS });
    expect(await emulator.requests()).toHaveLength(1);
  });

  test("another world", async ({ emulator }) => {
    const other = await Emulator.start();
    await other.client.models.list();
    await inSubprocess({ ...process.env, ...other.env });
    expect([await listed(other), await listed(emulator)]).toEqual([2, 0]);
    await other.close();
  });
});
