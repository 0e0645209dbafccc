// The line of the user's code at which an error was made.

const { readFileSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const FRAME = /^ +at (?:.*? \()?(?:async )?(.+):(\d+):\d+\)?$/gm;

/**
 * The frames that are neither Node's, a library's nor this package's, the innermost first.
 *
 * @param {unknown} error
 */
function usersFrames(error) {
  return [...String(Object(error).stack).matchAll(FRAME)].flatMap(([, place = "", line]) => {
    const file = place.startsWith("file:") ? fileURLToPath(place) : place;
    const isOthers = file.startsWith(__dirname + path.sep) || /[\\/]node_modules[\\/]/.test(file);
    if (isOthers || !path.isAbsolute(file)) return [];
    return { file, line: Number(line), place: `${path.relative(process.cwd(), file)}:${line}` };
  });
}

/**
 * The `file:line` of the innermost such frame, for the emulator's messages.
 *
 * @param {unknown} error
 */
function placeIn(error) {
  return usersFrames(error)[0]?.place;
}

/**
 * The text of that line. Unlike its number, it stays the same when the file is edited.
 *
 * @param {unknown} error
 */
function sourceIn(error) {
  const [frame] = usersFrames(error);
  try {
    return frame && readFileSync(frame.file, "utf8").split("\n")[frame.line - 1]?.trim();
  } catch {
    return undefined; // A source map may name a file that is not there.
  }
}

module.exports = { placeIn, sourceIn, usersFrames };
