// The SDK's classes differ between `import` and `require`. A client from the wrong one would throw
// errors that the user's `instanceof` does not know, so each entry brings its own SDK.

const { EmulatorError } = require("./control.cjs");
const { Handle } = require("./handle.cjs");

/**
 * @template Client
 * @param {() => (new (options: { baseURL: string, apiKey: string, authToken: null }) => Client) | undefined} clientClass
 */
function emulatorClass(clientClass) {
  return class Emulator extends Handle {
    /** @type {Client | undefined} */
    #client;

    get client() {
      const Anthropic = clientClass();
      if (!Anthropic)
        throw new EmulatorError("a client needs the SDK: npm install @anthropic-ai/sdk");
      const options = { baseURL: this.url, apiKey: this.apiKey, authToken: null };
      return (this.#client ??= new Anthropic(options));
    }
  };
}

module.exports = { emulatorClass };
