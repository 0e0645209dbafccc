// The server on which this worker's tests get their worlds.

const childProcess = require("node:child_process");
const { createInterface } = require("node:readline");
const { EmulatorError } = require("./control.cjs");
const { lasting } = require("./worker.cjs");

// A runner may kill its workers, so the server watches a pipe and needs no signal.
const SERVE = ["serve", "--host", "127.0.0.1", "--port", "0", "--quiet", "--exit-with-stdin"];

const REMEDY = `Do one of these:
- Install it with Python 3.11 or later: pipx install path/to/a/clone/of/managed-agents-emulator
- If it is installed but not on the PATH, set AGENTS_EMULATOR_BIN to its path.
- Start its container, and set AGENTS_EMULATOR_URL, such as http://127.0.0.1:4100`;

async function serverUrl() {
  return process.env.AGENTS_EMULATOR_URL || (await lasting("server", start));
}

/** @returns {Promise<string>} */
function start() {
  const command = process.env.AGENTS_EMULATOR_BIN || "agents-emulator";
  const server = childProcess.spawn(command, SERVE, { env: process.env, windowsHide: true });
  let complaints = "";
  server.stderr.setEncoding("utf8").on("data", (chunk) => (complaints += String(chunk)));

  return new Promise((resolve, reject) => {
    server.on("error", (/** @type {NodeJS.ErrnoException} */ { code, message }) => {
      reject(new EmulatorError(`cannot start ${command} (${code ?? message}). ${REMEDY}`));
    });
    server.on("close", (status) => {
      reject(new EmulatorError(`${command} exited with ${String(status)}:\n${complaints}`));
    });
    createInterface(server.stdout).once("line", (url) => {
      server.stderr.removeAllListeners("data").resume();
      for (const each of [server, server.stdin, server.stdout, server.stderr]) {
        /** @type {{ unref(): void }} */ (each).unref();
      }
      resolve(url);
    });
  });
}

module.exports = { serverUrl };
