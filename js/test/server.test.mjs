import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";
import { promisify } from "node:util";

const START = `require("managed-agents-emulator").Emulator.start().then((e) => console.log(e.url))`;

/** @param {Record<string, string>} variables */
function start(variables) {
  const env = { ...process.env, AGENTS_EMULATOR_URL: "", ...variables };
  return promisify(execFile)(process.execPath, ["-e", START], { env });
}

test("with neither a command nor a URL, the error says how to get one", async () => {
  const run = start({ PATH: "", AGENTS_EMULATOR_BIN: "" });
  await assert.rejects(run, /cannot start agents-emulator[^]*pipx install[^]*AGENTS_EMULATOR_URL/);
});

test("a server that cannot start has its own words shown", async () => {
  await assert.rejects(start({ AGENTS_EMULATOR_TIMING: "instnt" }), /did you mean "instant"/);
});

test("the server serves a process that has its URL, and dies with its killed worker", async () => {
  const env = { ...process.env, AGENTS_EMULATOR_URL: "" };
  const worker = spawn(process.execPath, ["-e", `${START}; process.stdin.resume()`], { env });
  let socket;
  try {
    const url = new URL(String(await once(worker.stdout, "data")));
    const other = await start({ PATH: "", AGENTS_EMULATOR_URL: url.href });
    assert.equal(other.stdout, `${url.origin}\n`);
    socket = connect(Number(url.port), url.hostname).resume();
    await once(socket, "connect");
  } finally {
    worker.kill("SIGKILL");
  }
  await once(socket, "close");
});
