// Reads scenario files and locks for the server, which parses them and says which others they need.

const { existsSync, realpathSync, statSync } = require("node:fs");
const { readFile, readdir } = require("node:fs/promises");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { isObject, unexpected } = require("./control.cjs");

/**
 * @import { Control } from "./control.cjs"
 * @import { Json, Path, Scenario } from "../types/data.cjs"
 */

const DEFAULT_NAME = "scenario";

/**
 * Each scenario with what it extends and the config files that it names, in the order of loading.
 *
 * @param {Control} control
 * @param {Scenario[]} scenarios
 * @param {string} testFolder
 * @param {string[]} exclude
 */
async function bundlesOf(control, scenarios, testFolder, exclude) {
  // Adjacent paths are searched at once, so that files of one stem are told apart.
  const bundles = [];
  let paths = [];
  for (const [index, each] of namedApart(scenarios).entries()) {
    if (isPath(each)) {
      paths.push(locate(each, testFolder));
      if (isPath(scenarios[index + 1])) continue;
      bundles.push(...(await prepare(control, { paths, exclude })));
      paths = [];
    } else if (isObject(each)) {
      bundles.push(...(await prepare(control, { scenario: each }, testFolder)));
    } else {
      throw unexpected("a path or a scenario", each);
    }
  }
  return bundles;
}

/**
 * Objects without a name would replace each other, so all but the last are numbered. So is the
 * last, if a file has their name. What an object extends is still replaced by that object.
 *
 * @param {Scenario[]} scenarios
 */
function namedApart(scenarios) {
  const named = /** @type {any[]} */ ([...scenarios]);
  const unnamed = [...named.keys()].filter(
    (index) => isObject(named[index]) && !isPath(named[index]) && named[index].name === undefined,
  );
  const stems = named.filter(isPath).map((each) => path.parse(locate(each, ".")).name);
  if (stems.includes(DEFAULT_NAME)) unnamed.push(...unnamed.slice(-1));
  for (const [place, index] of unnamed.slice(0, -1).entries()) {
    if (named[Number(unnamed[place + 1])].extends === DEFAULT_NAME) continue;
    named[index] = { ...named[index], name: `${DEFAULT_NAME}-${place + 1}` };
  }
  return /** @type {Scenario[]} */ (named);
}

/**
 * @param {Control} control
 * @param {{ paths: string[], exclude: string[] } | { scenario: Json }} wanted
 * @param {string} [folder] Where an object's files are looked for first.
 * @returns {Promise<Json[]>}
 */
async function prepare(control, wanted, folder) {
  /** @type {Record<string, Json>} */
  const files = {};
  let needs = "paths" in wanted ? wanted.paths : [];
  const cwd = process.cwd().replaceAll(path.sep, "/");
  for (;;) {
    for (const each of needs) files[each] = await lookAt(folder ? locate(each, folder) : each);
    const answer = await control.call("POST", "bundles/prepare", { ...wanted, files, cwd });
    if (answer.needs.length === 0) return answer.bundles;
    needs = answer.needs;
  }
}

/** @param {string} place */
async function lookAt(place) {
  try {
    if (!statSync(place).isDirectory()) return { base64: await readFile(place, "base64") };
    const entries = [];
    for (const each of await readdir(place, { withFileTypes: true })) {
      const entry = path.join(place, each.name);
      if (each.isFile() || isFile(entry)) entries.push(each.name);
      else if (each.isDirectory() || leadsIntoHiddenFolder(entry)) entries.push(`${each.name}/`);
    }
    return { entries };
  } catch (error) {
    return { error: /** @type {NodeJS.ErrnoException} */ (error).code ?? "EIO" };
  }
}

/**
 * @param {unknown} scenario
 * @returns {scenario is Path}
 */
function isPath(scenario) {
  return typeof scenario === "string" || "href" in Object(scenario);
}

/** @param {string} place */
function isFile(place) {
  return existsSync(place) && statSync(place).isFile();
}

/**
 * Whether a link leads into a hidden folder beside it, as a ConfigMap's links do. No other link to
 * a folder is followed, since it may lead in a circle.
 *
 * @param {string} link
 */
function leadsIntoHiddenFolder(link) {
  if (!existsSync(link) || !statSync(link).isDirectory()) return false;
  const [first = ""] = path
    .relative(realpathSync(path.dirname(link)), realpathSync(link))
    .split(path.sep);
  return first.startsWith(".") && first !== "..";
}

/**
 * The path in the test's folder if it is there, and otherwise in the working directory.
 * The result is relative, which keeps messages short.
 *
 * @param {Path} given
 * @param {string} testFolder
 */
function locate(given, testFolder) {
  const stated = typeof given === "string" ? given : fileURLToPath(given.href);
  const places = [path.resolve(testFolder, stated), path.resolve(stated)];
  const found = places.find(existsSync) ?? path.resolve(testFolder, stated);
  return path.relative(process.cwd(), found).replaceAll(path.sep, "/") || ".";
}

module.exports = { bundlesOf, locate };
