import { testWith } from "managed-agents-emulator/vitest";
import { expect } from "vitest";
import { ReviewFailed, review } from "./review.js";

const failOn = ["duplicate_answer", "left_running"];
const test = testWith({ scenarios: ["review.yaml"], failOn: [...failOn, "unanswered_call"] });

test("an approved call leads to a verdict", async () => {
  expect(await review("the login fix", () => true)).toBe("Looks fine.");
});

test("a denied call is reported", async ({ emulator }) => {
  expect(await review("the login fix", () => false)).toBe("I could not look.");
  const results = await emulator.events("agent.tool_result", { thread: "reviewer" });
  expect(results).toMatchObject([{ is_error: true }]);
});

test("the user is asked about each call", async ({ emulator }) => {
  await emulator.agent("reviewer", async (turn) => {
    const denied = [];
    for (const command of ["git diff", "git push"]) {
      if ((await turn.tool("bash", { command })).denied) denied.push(command);
    }
    await turn.report(`Denied: ${denied.join()}`);
  });
  const answers = [true, false];
  const verdict = await review("the login fix", () => answers.shift() ?? false);
  expect(verdict).toBe("Denied: git push");
});

test.explore("a review survives", { runs: 30, mayRaise: ReviewFailed }, async () => {
  expect(await review("the login fix", () => true)).toBe("Looks fine.");
});

const workflow = testWith({ scenarios: ["workflow.yaml"], failOn });

for (const asyncTools of [false, true]) {
  const name = `a workflow survives${asyncTools ? ", with async tools" : ""}`;
  workflow.explore(name, { runs: 8, mayRaise: ReviewFailed }, async () => {
    const verdict = await review("the login fix", () => true, { asyncTools });
    expect(verdict).toBe("Ask the accounts team.");
  });
}
