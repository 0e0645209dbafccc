const { emulatorClass } = require("./client.cjs");
const { EmulatorError, WaitTimeoutError } = require("./control.cjs");
const { TurnStopped } = require("./functions.cjs");
const { findSdk } = require("./installed.cjs");

const sdkFile = findSdk("index.js");
const Emulator = emulatorClass(() => sdkFile && require(sdkFile));

module.exports = { Emulator, EmulatorError, TurnStopped, WaitTimeoutError };
