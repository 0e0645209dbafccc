// The project's own SDK, which is optional.

/**
 * Where the SDK has this entry, if it is installed.
 *
 * @param {"client.js" | "index.js" | "index.mjs"} entry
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

module.exports = { findSdk };
