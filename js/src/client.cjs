// The SDK's classes differ between `import` and `require`. A client from the wrong one would throw
// errors that the user's `instanceof` does not know, so each entry brings its own SDK.

const { EmulatorError } = require("./control.cjs");
const { Handle } = require("./handle.cjs");

/**
 * Where the project's SDK has this entry, if it is installed.
 *
 * @param {"index.js" | "index.mjs"} entry
 */
function findSdk(entry) {
  // npm installs a path as a link, and this file then lies outside the project.
  const paths = __dirname.includes("node_modules") ? [__dirname] : [process.cwd(), __dirname];
  try {
    return require.resolve(`@anthropic-ai/sdk/${entry}`, { paths });
  } catch {
    return undefined;
  }
}

/** @param {() => { Anthropic: new (options: object) => object } | undefined} loadSdk */
function emulatorClass(loadSdk) {
  return class Emulator extends Handle {
    /** @type {object | undefined} */
    #client;

    get client() {
      const sdk = loadSdk();
      if (!sdk) throw new EmulatorError("a client needs the SDK: npm install @anthropic-ai/sdk");
      return (this.#client ??= new sdk.Anthropic({
        baseURL: this.url,
        apiKey: this.apiKey,
        authToken: null,
        dangerouslyAllowBrowser: true, // For jsdom. This key is no secret.
      }));
    }
  };
}

module.exports = { emulatorClass, findSdk };
