// Run by `runners.test.mjs`, which expects the tests in "failing" to fail.

import Anthropic from "@anthropic-ai/sdk";
import type { Emulator } from "managed-agents-emulator";
import { test, testWith } from "managed-agents-emulator/vitest";
import { afterEach, beforeAll, describe, expect, onTestFailed, onTestFinished, vi } from "vitest";
import { answer, ask, playing } from "../harness.mjs";

describe("passing", () => {
  const withBase = testWith({ scenarios: ["../scenarios/base.yaml"] });

  withBase("a client of the application's own reaches the world", async () => {
    expect(process.env.ANTHROPIC_AUTH_TOKEN).toBeUndefined();
    expect(process.env.ANTHROPIC_BASE_URL).toMatch("http://127.0.0.1:");
    expect((await new Anthropic().beta.agents.retrieve("lead")).system).toBe("From a file");
  });

  for (const text of ["one", "other"]) {
    test.concurrent(`concurrent test ${text} has its own world`, async ({ emulator }) => {
      await emulator.load(playing({ say: text }));
      await ask(emulator);
      expect(await answer(emulator)).toBe(text);
    });
  }

  let unfinished = 0;
  withBase.explore("each explored run is cleaned up", { runs: 2 }, async ({ emulator }) => {
    expect(unfinished++).toBe(0);
    onTestFinished(() => void unfinished--);
    await emulator.client.beta.agents.retrieve("lead");
  });

  withBase(
    "fake timers and a replaced fetch do not disturb it",
    async ({ emulator, onTestFinished }) => {
      await ask(emulator);
      vi.useFakeTimers();
      vi.stubGlobal("fetch", undefined);
      onTestFinished(() => void vi.useRealTimers().unstubAllGlobals());
      expect(await answer(emulator)).toBe("Hello");
    },
  );
});

describe("failing", () => {
  const withCall = testWith({ scenarios: [playing({ tool: "lookup" })] });

  test("scenario error", async ({ emulator }) => {
    await emulator.load(playing({ report: "Hi" }));
    await ask(emulator);
  });

  describe("setup", () => {
    beforeAll(() => Promise.reject(new Error("in a hook")));
    test("is never reached", () => {});
  });

  describe("late", () => {
    const withError = testWith({ scenarios: [playing({ report: "Hi" })] });
    const withTeardown = withError.extend(
      "teardown",
      { auto: true },
      ({ emulator }, { onCleanup }) => {
        onCleanup(async () => void (await ask(emulator)));
      },
    );
    withTeardown("fixture", () => {});
    withError("callback", ({ emulator, onTestFinished }) => {
      onTestFinished(async () => void (await ask(emulator)));
    });
    describe("hook", () => {
      afterEach<{ emulator: Emulator }>(({ emulator }) => ask(emulator));
      withError("afterEach", () => {});
    });
  });

  withCall.explore("soft assertion", { maxFindings: 1 }, async ({ emulator }) => {
    const found = emulator.client.beta.agents.retrieve("lead", {}, { maxRetries: 0 });
    expect
      .soft(
        await found.then(
          () => "found",
          () => "lost",
        ),
      )
      .toBe("found");
  });

  // The run that is left behind ends once the test has failed, which must not undo the failure.
  let endRun = () => {};
  withCall.explore("long exploration", { testTimeoutMs: 3000 }, () => {
    onTestFailed(() => endRun());
    return new Promise<void>((resolve) => (endRun = resolve));
  });

  withCall("assertion", async ({ emulator }) => {
    expect((await ask(emulator)).title).toBe("another");
  });

  withCall.concurrent("forgotten answer", { timeout: 4000 }, async ({ emulator }) => {
    const { id } = await ask(emulator);
    for await (const event of await emulator.client.beta.sessions.events.stream(id)) void event;
  });

  withCall.concurrent("timeout", { timeout: 2000 }, async ({ emulator }) => {
    await ask(emulator);
    await new Promise(() => undefined);
  });
});
