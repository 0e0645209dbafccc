// The SDK's classes differ between `import` and `require`, so each has an entry of its own.

// eslint-disable-next-line @typescript-eslint/ban-ts-comment
// @ts-ignore -- Only `client` needs the SDK to be installed.
import type { Anthropic } from "@anthropic-ai/sdk";
import type { Handle, HandleClass } from "./handle.cjs";

export interface Emulator extends Handle {
  /** An SDK client on this world. */
  readonly client: Anthropic;
}
export const Emulator: HandleClass<Emulator>;

export type * from "./data.cjs";
export type { ExploreOptions, StartOptions, TestOptions } from "./handle.cjs";
export type { AgentFunction, ToolResult, Turn } from "./turn.cjs";
export { EmulatorError, WaitTimeoutError } from "./handle.cjs";
export { TurnStopped } from "./turn.cjs";
