import type { TestAPI, TestContext } from "vitest";
import type { Emulator, ExploreOptions, TestOptions } from "./index.mjs";

export type EmulatorTest = TestAPI<{ emulator: Emulator }> & {
  /** One test, explored deeply. `testTimeoutMs` is for all its runs, and defaults to ten minutes. */
  explore(
    name: string,
    options: Omit<ExploreOptions, "title" | "afterEach">,
    test: (context: { emulator: Emulator } & Pick<TestContext, "onTestFinished">) => unknown,
  ): void;
};

/** Vitest's `test`, with a fresh world for each test, to which all its requests for the API go. */
export const test: EmulatorTest;

/** The same, with scenarios and settings that each test starts with. */
export function testWith(options: Omit<TestOptions, "title">): EmulatorTest;
