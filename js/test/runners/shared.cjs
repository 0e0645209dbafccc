// Run by `runners.test.mjs` from two files, which Jest loads apart.

const { execFileSync } = require("node:child_process");
const { Anthropic, AuthenticationError } = require("@anthropic-ai/sdk");
const { expect, jest: modules, test } = require("@jest/globals");

const client = new Anthropic({ profile: "default" });

const { Emulator } = require("managed-agents-emulator");

const options = { scenarios: ["../scenarios/base.yaml"], folder: __dirname };

/** @param {string} file */
module.exports = (file) => {
  test(`${file} passing`, () =>
    Emulator.run(options, async (emulator) => {
      await emulator.fault({ request: "agents.list", status: 401 });
      await expect(emulator.client.beta.agents.list()).rejects.toBeInstanceOf(AuthenticationError);
    }));

  test(`${file} redirected`, () =>
    Emulator.run(options, async (emulator) => {
      await client.models.list();
      modules.resetModules();
      const fresh = require("@anthropic-ai/sdk");
      await new fresh.Anthropic({ profile: "default" }).models.list();
      await modules.isolateModulesAsync(async () => {
        const isolated = require("@anthropic-ai/sdk");
        await new isolated.Anthropic({ profile: "default" }).models.list();
      });
      expect(await emulator.requests("models.list")).toHaveLength(3);
      const key = execFileSync(process.execPath, ["-p", "process.env.ANTHROPIC_API_KEY"]);
      expect(String(key).trim()).toBe(emulator.apiKey);
    }));

  test(`${file} left alone`, () => new Anthropic().get(`/v1/alone/${file}`));

  test(`${file} failing`, () =>
    Emulator.run(options, (emulator) => {
      expect(emulator.url).toBe("elsewhere");
    }));
};
