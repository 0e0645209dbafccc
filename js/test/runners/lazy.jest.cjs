const { expect, test } = require("@jest/globals");
const { Emulator } = require("managed-agents-emulator");

test("an application that a test loads does not sign in", () =>
  Emulator.run({}, async (emulator) => {
    const { Anthropic } = require("@anthropic-ai/sdk");
    await new Anthropic({ profile: "default" }).models.list();
    expect(await emulator.requests("models.list")).toHaveLength(1);
  }));
