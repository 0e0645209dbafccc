// The SDK's classes differ between `import` and `require`. A client from the wrong one would throw
// errors that the user's `instanceof` does not know, so each entry brings its own SDK.

const { EmulatorError } = require("./control.cjs");
const { Handle } = require("./handle.cjs");
const { intercept } = require("./redirect/index.cjs");
const { OWN_CLIENT } = require("./redirect/routing.cjs");

/** @param {() => { Anthropic: new (options: object) => object } | undefined} loadSdk */
function emulatorClass(loadSdk) {
  intercept(); // Before the application can keep a reference to what is intercepted.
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
        defaultHeaders: { [OWN_CLIENT]: "true" },
        dangerouslyAllowBrowser: true, // For jsdom. This key is no secret.
      }));
    }
  };
}

module.exports = { emulatorClass };
