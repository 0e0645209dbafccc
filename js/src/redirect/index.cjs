// Puts the interceptors in place. They leave a request alone unless `routing.cjs` says otherwise.

const { syncBuiltinESMExports } = require("node:module");
const { pathToFileURL } = require("node:url");
const { findSdk } = require("../installed.cjs");
const { interceptSdk } = require("./sdk.cjs");
const { interceptSubprocesses } = require("./subprocesses.cjs");
const { interceptTransports, interceptUndici } = require("./transports.cjs");
const { wrap } = require("./wrapping.cjs");

const SDK = /[\\/]@anthropic-ai[\\/]sdk[\\/]client\.js$/;
const UNDICI = /[\\/]node_modules[\\/]undici[\\/]index\.js$/;

function intercept() {
  interceptTransports();
  interceptSubprocesses();
  syncBuiltinESMExports();

  // Loading the SDK takes a third of a second, so only the copies that are in use are looked at.
  for (const file of Object.keys(require.cache)) interceptModule(file);
  wrap(require.extensions, ".js", (load, [module, file]) => {
    load(module, file);
    interceptModule(file);
  });
  if (process.env.JEST_WORKER_ID && !require.extensions[".js"]) interceptUnderJest();
}

/** Jest has no hook for `require`. But it calls a mock's factory again after each `resetModules`. */
function interceptUnderJest() {
  const { jest: modules } = require("@jest/globals");
  const file = findSdk("client.js");
  if (!file) return;
  modules.doMock(file, () => {
    const sdk = modules.requireActual(file);
    interceptSdk(sdk);
    return sdk;
  });
}

/** @param {string} file */
function interceptModule(file) {
  if (SDK.test(file)) interceptSdk(require.cache[file]?.exports);
  if (UNDICI.test(file)) interceptUndici(require.cache[file]?.exports);
}

/** @type {Promise<void> | undefined} */
let imported;

/** Before a test, look for what has been loaded unseen: by Jest, or as an ES module. */
async function interceptAnew() {
  intercept();
  const file = findSdk("index.mjs");
  // Jest refuses `import()` unless it runs ES modules, and otherwise there is no such copy.
  if (file) await (imported ??= import(pathToFileURL(file).href).then(interceptSdk, () => {}));
}

module.exports = { intercept, interceptAnew };
