import type { TestAPI } from "vitest";
import type { Emulator, TestOptions } from "./index.mjs";

export type EmulatorTest = TestAPI<{ emulator: Emulator }>;

/** Vitest's `test`, with a fresh world for each test, at which the SDK's variables point. */
export const test: EmulatorTest;

/** The same, with scenarios and settings that each test starts with. */
export function testWith(options: TestOptions): EmulatorTest;
