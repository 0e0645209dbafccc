// Run by `runners.test.mjs` from two files, which Jest loads apart.

const { AuthenticationError } = require("@anthropic-ai/sdk");
const { expect, test } = require("@jest/globals");
const { Emulator } = require("managed-agents-emulator");

const options = { scenarios: ["../scenarios/base.yaml"], folder: __dirname };

/** @param {string} file */
module.exports = (file) => {
  test(`${file} passing`, () =>
    Emulator.run(options, async (emulator) => {
      await emulator.fault({ request: "agents.list", status: 401 });
      await expect(emulator.client.beta.agents.list()).rejects.toBeInstanceOf(AuthenticationError);
    }));

  test(`${file} failing`, () =>
    Emulator.run(options, (emulator) => {
      expect(emulator.url).toBe("elsewhere");
    }));
};
