import type { TestAPI } from "vitest";
import type { Emulator, ExploreOptions, TestOptions } from "./index.mjs";

export type EmulatorTest = TestAPI<{ emulator: Emulator }> & {
  /** One test, explored deeply. `testTimeoutMs` is for all its runs, and defaults to ten minutes. */
  explore(
    name: string,
    options: ExploreOptions & { testTimeoutMs?: number },
    test: (context: { emulator: Emulator }) => unknown,
  ): void;
};

/** Vitest's `test`, with a fresh world for each test, to which all its requests for the API go. */
export const test: EmulatorTest;

/** The same, with scenarios and settings that each test starts with. */
export function testWith(options: TestOptions): EmulatorTest;
