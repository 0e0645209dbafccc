import assert from "node:assert/strict";
import { test } from "node:test";
import { Emulator, TurnStopped } from "managed-agents-emulator";
import { LOOKUP, answer, ask, playing, world } from "./harness.mjs";

const LEAD = { id: "lead", config: { tools: [LOOKUP] } };
const EMPTY = { scenarios: [playing("think")] };

test("a function polls a tool until the client's result says that it is done", async (t) => {
  const emulator = await world(t, EMPTY);
  await emulator.agent("lead", LEAD, async (turn) => {
    let polls = 1;
    while (!(await turn.tool("lookup", { job: turn.message })).json().done) polls++;
    await turn.say(`Done after ${polls}`);
  });
  const { id } = await ask(emulator, "seven");
  for (const count of [1, 2]) {
    const call = await emulator.waitFor("agent.custom_tool_use", { count });
    assert.deepEqual(call.input, { job: "seven" });
    const text = JSON.stringify({ done: count === 2 });
    await emulator.client.beta.sessions.events.send(id, {
      events: [
        {
          type: "user.custom_tool_result",
          custom_tool_use_id: call.id,
          content: [{ type: "text", text }],
        },
      ],
    });
  }
  assert.equal(await answer(emulator), "Done after 2");
});

test("a team of functions gives the events of the same team as a script", async (t) => {
  const echo = { name: "bash", input: { command: "echo" }, result: "echoed" };
  const scripts = {
    lead: [
      "think",
      { delegate: [{ worker: "First" }, { agent: "worker", task: "Copy", as: "pair", copies: 2 }] },
      { follow_up: { worker: "Again" } },
      { delegate: { agent: "worker", task: "Later", as: "late", wait: false } },
      "await",
      { together: [{ tool: echo }, { follow_up: { late: "Later" } }] },
      { tool: { ...echo, writes: [{ path: "/mnt/session/outputs/a.txt", base64: "b2s=" }] } },
      "next_request",
      "compact",
      { usage: { input_tokens: 5 } },
      { error: { type: "model_overloaded_error", message: "Busy" } },
      { emit: { type: "agent.thinking" } },
      { say: "<<reports.worker>> <<reports.pair>> <<reports.late>>" },
      "refuse",
    ],
    worker: [{ tool: [echo, echo] }, { tell: "<<message>>" }, { say: "Sent" }],
  };
  const agents = { lead: { id: "lead", script: scripts.lead }, worker: { script: scripts.worker } };
  const scenarios = [{ timing: "instant", environments: ["env"], agents }];
  const [scripted, played] = [await world(t, { scenarios }), await world(t, { scenarios })];

  await played.agent("worker", async (turn) => {
    await turn.tools(echo, echo);
    await turn.tell(turn.message);
    await turn.say("Sent");
  });
  await played.agent("lead", async (turn) => {
    await turn.think();
    const { pair } = await turn.delegate(
      { worker: "First" },
      { agent: "worker", task: "Copy", as: "pair", copies: 2 },
    );
    assert.deepEqual(turn.reports("pair"), ["Copy", "Copy"]);
    const { worker } = await turn.followUp({ worker: "Again" });
    await turn.delegate({ agent: "worker", task: "Later", as: "late", wait: false });
    const { late } = await turn.wait();
    await turn.together({ tools: [echo], followUp: { late: "Later" } });
    const writes = { "/mnt/session/outputs/a.txt": "ok" };
    await turn.tool(echo.name, echo.input, { result: echo.result, writes });
    await turn.nextRequest();
    await turn.compact();
    await turn.usage({ input_tokens: 5 });
    await turn.error("model_overloaded_error", { message: "Busy" });
    await turn.emit({ type: "agent.thinking" });
    await turn.say(`${worker} ${pair} ${late}`);
    await turn.refuse();
  });

  const timelines = [];
  for (const emulator of [scripted, played]) {
    await ask(emulator);
    await emulator.waitFor("session.status_idle");
    timelines.push(await emulator.timeline({ normalized: true }));
  }
  assert.equal(await answer(played), "Again Copy\nCopy Later");
  assert.deepEqual(timelines[1], timelines[0]);
  assert.deepEqual(await played.files(), await scripted.files());
});

test("an interrupt unwinds a function, also one that catches every error", async (t) => {
  const emulator = await world(t, EMPTY);
  const caught = await new Promise((resolve) => {
    void (async () => {
      await emulator.agent("lead", async (turn) => {
        for (;;) await turn.hold("gate").catch(resolve);
      });
      const { id } = await ask(emulator);
      await emulator.waitHeld("gate");
      await emulator.client.beta.sessions.events.send(id, { events: [{ type: "user.interrupt" }] });
    })();
  });
  assert.ok(caught instanceof TurnStopped);
});

test("the end of a test unwinds a function, and leaves no world and no error", async (t) => {
  let unwound = false;
  const key = await Emulator.run(EMPTY, async (emulator) => {
    await emulator.agent("lead", (turn) => turn.hold("gate").finally(() => (unwound = true)));
    await ask(emulator);
    await emulator.waitHeld("gate");
    assert.match((await emulator.thread()).line ?? "", /^test.functions\.test\.mjs:\d+$/);
    return emulator.apiKey;
  });
  const other = await world(t);
  assert.ok(unwound && !(await other.worlds()).some(({ name }) => name === key));
  assert.doesNotMatch(await other.verdict().catch(String), new RegExp(`"${key}":`));
});

test("what a function throws fails the test, ahead of what follows from it", async () => {
  const mistake = new TypeError("no such field");
  const run = Emulator.run(EMPTY, async (emulator) => {
    await emulator.agent("lead", () => Promise.reject(mistake));
    await ask(emulator);
    await emulator.waitFor("session.error");
    throw new Error("a consequence");
  });
  await assert.rejects(run, (error) => error === mistake);
  assert.match(mistake.message, /scenario_error: test.functions\.test\.mjs:\d+: .*TypeError/);
});

/** @param {import("managed-agents-emulator").Turn} turn */
async function sayTwice(turn) {
  await turn.say("one");
  await turn.say("two");
}

/** @type {[string, (turn: any) => any, RegExp][]} */
const MISTAKES = [
  ["returns its answer", () => "Hello", /returned "Hello", which nobody reads/],
  ["returns a function", () => sayTwice, /returned a function, whose body never runs/],
  [
    "is a generator",
    async function* (turn) {
      yield await turn.say("Hi");
    },
    /returned a generator/,
  ],
  ["does not await its helper", (turn) => void sayTwice(turn), /a step after it had returned/],
  [
    "throws a lone surrogate",
    () => Promise.reject(new Error("a \ud83d")),
    /scenario_error: .*a \ufffd/,
  ],
  ["throws a long text", () => Promise.reject("long".repeat(1e5)), /scenario_error: .*long/],
  ["throws nothing", () => Promise.reject(), /scenario_error: .*undefined/],
  [
    "throws a bare object",
    () => Promise.reject({ __proto__: null, stack: 7 }),
    /scenario_error: .*stack: 7/,
  ],
  ["says a lone surrogate", (turn) => turn.say("\ud83d"), /scenario_error: /],
];

for (const [mistake, play, message] of MISTAKES) {
  test(`a function that ${mistake} ends its turn, and fails the test`, async () => {
    let hasEnded = false;
    const run = Emulator.run(EMPTY, async (emulator) => {
      await emulator.agent("lead", play);
      await ask(emulator);
      hasEnded = Boolean(await emulator.waitFor("session.status_idle"));
    });
    await assert.rejects(run, message);
    assert.ok(hasEnded);
  });
}

test("steps that are not awaited are still taken, in order", async (t) => {
  const emulator = await world(t, EMPTY);
  await emulator.agent("lead", (turn) => {
    for (const text of ["one", "two"]) void turn.say(text);
  });
  await ask(emulator);
  await emulator.waitFor("session.status_idle");
  const said = (await emulator.events("agent.message")).map(({ content }) => content[0].text);
  assert.deepEqual(said, ["one", "two"]);
});
