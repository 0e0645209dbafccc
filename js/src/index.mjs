import { emulatorClass } from "./client.cjs";

const sdk = await import("@anthropic-ai/sdk").catch(() => undefined);

export const Emulator = emulatorClass(() => sdk?.Anthropic);
export { EmulatorError, WaitTimeoutError } from "./control.cjs";
export { TurnStopped } from "./functions.cjs";
