import { pathToFileURL } from "node:url";
import { emulatorClass } from "./client.cjs";
import { findSdk } from "./installed.cjs";
import { interceptSdk } from "./redirect/sdk.cjs";

const sdkFile = findSdk("index.mjs");
const sdk = sdkFile && (await import(pathToFileURL(sdkFile).href));
interceptSdk(sdk);

export const Emulator = emulatorClass(() => sdk);
export { EmulatorError, WaitTimeoutError } from "./control.cjs";
export { TurnStopped } from "./functions.cjs";
