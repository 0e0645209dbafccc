const { emulatorClass } = require("./client.cjs");
const { EmulatorError, WaitTimeoutError } = require("./control.cjs");
const { TurnStopped } = require("./functions.cjs");

const Emulator = emulatorClass(() => {
  try {
    return require("@anthropic-ai/sdk").Anthropic;
  } catch {
    return undefined;
  }
});

module.exports = { Emulator, EmulatorError, TurnStopped, WaitTimeoutError };
