import { pathToFileURL } from "node:url";
import { emulatorClass, findSdk } from "./client.cjs";

const sdkFile = findSdk("index.mjs");
const sdk = sdkFile && (await import(pathToFileURL(sdkFile).href));

export const Emulator = emulatorClass(() => sdk);
export { EmulatorError, WaitTimeoutError } from "./control.cjs";
export { TurnStopped } from "./functions.cjs";
