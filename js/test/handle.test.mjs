import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { Emulator, EmulatorError, WaitTimeoutError } from "managed-agents-emulator";
import { answer, ask, playing, world } from "./harness.mjs";

test("a file is loaded with what it extends and the config file that it names", async (t) => {
  const emulator = await world(t);
  await emulator.load("held.yaml");
  assert.equal((await ask(emulator)).agent.system, "From a file");
  await emulator.waitHeld("first");
  assert.equal((await emulator.thread()).line, "test/scenarios/held.yaml:4");
});

test("an object finds its config file in the test's folder", async (t) => {
  const emulator = await world(t);
  const lead = { id: "lead", config: "lead.agent.yaml", script: ["think"] };
  await emulator.load({ environments: ["env"], agents: { lead } });
  assert.equal((await ask(emulator)).agent.system, "From a file");
});

test("an object extends a file in the test's folder", async (t) => {
  const emulator = await world(t, { scenarios: [{ extends: "base" }] });
  assert.equal((await ask(emulator)).agent.system, "From a file");
});

test("a folder is searched, less what is excluded and links that lead in a circle", async (t) => {
  const folder = await mkdtemp(path.join(tmpdir(), "scénarios "));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(path.join(folder, "a.json"), `\ufeff${JSON.stringify(playing({ say: "Olé" }))}`);
  await writeFile(path.join(folder, "notes.yaml"), "no scenario");
  await symlink(folder, path.join(folder, "circle"));
  const emulator = await world(t);
  await assert.rejects(emulator.load(folder), /notes\.yaml:1: /);
  await emulator.load(folder, { exclude: "notes.*" });
  await ask(emulator);
  assert.equal(await answer(emulator), "Olé");
});

test("a folder stands for its lock, also where it is linked as in a ConfigMap", async (t) => {
  const folder = await mkdtemp(path.join(tmpdir(), "project "));
  t.after(() => rm(folder, { recursive: true }));
  const resources = {
    "./lead.md": { kind: "agent", id: "lead", version: "3" },
    "./env.yaml": { kind: "environment", id: "env" },
  };
  const files = {
    "claude-lock.json": JSON.stringify({ version: 1, resources }),
    "lead.md": "---\nmodel: claude-opus-5\nskills: [./pdf]\n---\nFrom a lock",
    "env.yaml": "config: {type: cloud}",
    "pdf/SKILL.md": "---\nname: pdf\ndescription: Reads.\n---\n",
  };
  await mkdir(path.join(folder, "..data/team/pdf"), { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    await writeFile(path.join(folder, "..data/team", name), text);
  }
  await symlink("..data/team", path.join(folder, "team"));
  await writeFile(path.join(folder, "package.json"), "{}");
  const emulator = await world(t, { scenarios: [folder] });
  const { agent } = await ask(emulator);
  assert.deepEqual([agent.system, agent.version, agent.skills.length], ["From a lock", 3, 1]);

  const lead = { config: path.join(folder, "team/lead.md"), id: "other", script: ["think"] };
  await emulator.load({ agents: { lead } });
  assert.equal((await emulator.client.beta.agents.retrieve("other")).system, "From a lock");
});

test("bad input is an EmulatorError that names the cause", async (t) => {
  const emulator = await world(t, { scenarios: ["held.yaml"] });
  /** @type {[() => Promise<unknown>, RegExp][]} */
  const cases = [
    [() => emulator.load("hold.yaml"), /no such file; did you mean "held.yaml"/],
    [() => emulator.load(playing({ sya: "Hi" })), /unknown step "sya"/],
    [() => emulator.release("frist"), /did you mean "first"/],
    // @ts-expect-error -- Each hold is an argument of its own.
    [() => emulator.release(["first"]), /expected a name, not \["first"\]/],
    // @ts-expect-error -- The option is `thread`.
    [() => emulator.events("agent.message", { threads: "a" }), /did you mean .*"thread"/],
    // @ts-expect-error -- A setting is spelt as in a scenario.
    [() => Emulator.start({ stuckAfter: 1 }), /did you mean "stuck_after"/],
    // @ts-expect-error -- Several scenarios are one array.
    [() => emulator.push("held.yaml", "base.yaml"), /expected an object of options, not "base/],
    // @ts-expect-error -- The thread is an option.
    [() => emulator.waitFor("agent.message", "lead"), /expected an object of options, not "lead"/],
    // @ts-expect-error -- The scenarios are an option.
    [() => Emulator.start("held.yaml"), /expected an object of options, not "held.yaml"/],
    // @ts-expect-error -- The options come first.
    [() => Emulator.run(() => 0), /expected an object of options, not a function/],
    // @ts-expect-error -- The type comes first.
    [() => emulator.events({ thread: "lead" }), /expected text for "type", not {"thread"/],
    // @ts-expect-error -- It would wait for nothing.
    [() => emulator.waitHeld({ timeout: 1 }), /expected the name of at least one hold/],
    // @ts-expect-error -- There is nothing to load.
    [() => emulator.load(), /expected a path or a scenario, not undefined/],
    // @ts-expect-error -- Settings belong in a pushed scenario.
    [() => emulator.push("held.yaml", { timing: "instant" }), /unknown field "timing"/],
    [() => Emulator.connect("localhost:4100"), /expected a URL such as/],
    [() => Emulator.connect(`${emulator.url}/v1`), /not a route that the emulator serves/],
  ];
  for (const [call, message] of cases)
    await assert.rejects(call, { name: "EmulatorError", message });
});

test("holds open one by one, for one session or for all", async (t) => {
  const emulator = await world(t, { scenarios: ["held.yaml"] });
  const [one, other] = [await ask(emulator), await ask(emulator)];
  await emulator.release("first", "second", { session: one.id });
  assert.equal(await answer(emulator, one.id), "Through");
  assert.equal((await emulator.thread("lead", { session: other.id })).status, "running");
  await emulator.release("first");
  await emulator.waitHeld("second", { session: other.id, timeout: 1 });
});

test("parallel tests of an application with one key each get their script, hold and fault", async (t) => {
  const application = await world(t, { scenarios: ["base.yaml"] });
  await Promise.all(
    [429, 500, 529].map(async (status) => {
      const name = `test-${status}`;
      const emulator = await Emulator.connect(application.url, application.apiKey);
      const script = [{ hold: "gate" }, { say: name }];
      const faults = [{ request: "sessions.create", status, retry_after: "1ms" }];
      const agents = { lead: { script } };
      await emulator.load({ extends: "base", name, match: { message: name }, agents, faults });
      await ask(application, `I am ${name}`);
      await emulator.waitHeld("gate", { session: name });
      await emulator.release("gate", { session: name });
      assert.equal(await answer(emulator, name), name);
    }),
  );
  const statuses = (await application.requests("sessions.create")).map(({ status }) => status);
  assert.deepEqual(statuses.sort(), [200, 200, 200, 429, 500, 529]);
});

test("a wait ends before the test's time does, and says who waits for what", async (t) => {
  const emulator = await world(t, { scenarios: [playing({ tool: "lookup" })], testTimeoutMs: 200 });
  await ask(emulator);
  await assert.rejects(emulator.waitFor("agent.message", { timeout: 60 }), (error) => {
    assert.ok(error instanceof WaitTimeoutError && error instanceof EmulatorError);
    assert.match(error.message, /timeout 0(\.\d)? s\)\n[^]*waiting for a user\.custom_tool_result/);
    return true;
  });
});

test("the client throws the errors of the SDK that the test has imported", async (t) => {
  const emulator = await world(t, { scenarios: ["base.yaml"] });
  await emulator.fault({ request: "sessions.create", status: 403 });
  await assert.rejects(ask(emulator), Anthropic.PermissionDeniedError);
});

test("several objects all load, and a reset returns to them", async (t) => {
  const other = { agents: { other: { id: "other", script: ["think"] } } };
  const emulator = await world(t, { scenarios: [playing({ say: "First" }), other], seed: 7 });
  const before = await ask(emulator);
  await emulator.load(playing({ say: "Second" }));
  await emulator.reset();
  assert.equal((await ask(emulator)).id, before.id);
  assert.equal(await answer(emulator), "First");
  assert.equal((await emulator.client.beta.agents.retrieve("other")).name, "other");
});

test("closing frees a world of the handle's own, and not one that it has joined", async (t) => {
  const emulator = await world(t);
  const names = async () => (await emulator.worlds()).map(({ name }) => name);
  const own = await Emulator.connect(emulator.url);
  await (await Emulator.connect(emulator.url, own.apiKey)).close();
  assert.ok((await names()).includes(own.apiKey));
  await own[Symbol.asyncDispose]();
  assert.ok(!(await names()).includes(own.apiKey));
});
