// Stand-ins for the developer's profiles. A subprocess that read a real one would refresh its token.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { lasting } = require("../worker.cjs");

/** @type {Map<string, string>} The folders, by the key that their profiles hold. */
const standIns = lasting("profiles", () => new Map());

/**
 * A value for `ANTHROPIC_CONFIG_DIR`, with profiles of the same names that lead to this world.
 * Undefined if a process with these variables would find no profile.
 *
 * @param {NodeJS.ProcessEnv} env
 * @param {string} url
 * @param {string} apiKey
 */
function standInProfiles(env, url, apiKey) {
  const names = foldersFor(env)
    .map((folder) => path.join(folder, "configs"))
    .filter((folder) => fs.existsSync(folder))
    .flatMap((folder) => fs.readdirSync(folder));
  if (names.length === 0) return undefined;

  const folder =
    standIns.get(apiKey) ?? fs.mkdtempSync(path.join(os.tmpdir(), "agents-emulator-profiles-"));
  standIns.set(apiKey, folder);
  const contents = {
    configs: { base_url: url, authentication: { type: "user_oauth" } },
    credentials: { type: "oauth_token", access_token: apiKey },
  };
  for (const [kind, content] of Object.entries(contents)) {
    fs.mkdirSync(path.join(folder, kind), { recursive: true, mode: 0o700 });
    // Another subprocess may be reading a file that is there. The SDKs refuse one that others can read.
    const missing = names
      .map((name) => path.join(folder, kind, name))
      .filter((file) => !fs.existsSync(file));
    for (const file of missing) fs.writeFileSync(file, JSON.stringify(content), { mode: 0o600 });
  }
  return folder;
}

function removeStandInProfiles() {
  for (const folder of standIns.values()) fs.rmSync(folder, { recursive: true, force: true });
  standIns.clear();
}

/**
 * Where one SDK or another looks.
 *
 * @param {NodeJS.ProcessEnv} env
 */
function foldersFor(env) {
  if (env.ANTHROPIC_CONFIG_DIR) return [env.ANTHROPIC_CONFIG_DIR];
  const home = env.HOME || os.homedir();
  return [
    path.join(env.APPDATA || path.join(home, "AppData", "Roaming"), "Anthropic"),
    path.join(home, ".config", "anthropic"),
    ...(env.XDG_CONFIG_HOME ? [path.join(env.XDG_CONFIG_HOME, "anthropic")] : []),
  ];
}

module.exports = { removeStandInProfiles, standInProfiles };
