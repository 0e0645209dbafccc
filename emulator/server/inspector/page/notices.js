// What concerns the whole page: the connection, saved files, and where the activity is.

import { go } from "./address.js";
import { NoAnswer } from "./client.js";
import { el } from "./dom.js";
import { worldDrafts } from "./drafts.js";
import { changed, report, state } from "./state.js";
import { clockTime, count, link, quiet, refusalOf, shortId } from "./widgets.js";

const dismissedSaves = new Set();

const notice = (key, tone, words, ...controls) =>
  el("div", { key, class: `notice ${tone}` }, el("div", { class: "words" }, words), controls);

const goToWorld = (name) => link(`Show ${name}`, () => go({ world: name }));

export function notices() {
  const { outage, freshStart, lostSession, activeWorld, saves, session } = state;
  const dismiss = (change) => link("Dismiss", () => changed(change));
  const latest = saves.at(-1);
  const why = freshStart ? "" : ": the server has restarted, or the world was reset";
  const gone = lostSession && [
    `The session ${shortId(lostSession)} is gone${why}.`,
    session && " This is the newest one.",
  ];
  const trouble = outage instanceof NoAnswer ? "does not answer" : `fails (${outage?.message})`;
  return [
    outage && notice("outage", "error", `The server ${trouble}. The page keeps trying.`),
    refusalOf(worldDrafts("report")),
    saves.filter((save) => save.problems.length > 0).map(brokenSave),
    latest?.problems.length === 0 && !dismissedSaves.has(latest.saved_at) && goodSave(latest),
    (freshStart || gone) &&
      notice(
        "lost",
        "",
        [freshStart && `${freshStart} `, gone],
        dismiss({ freshStart: null, lostSession: null }),
      ),
    activeWorld &&
      session &&
      notice(
        "elsewhere",
        "",
        `The latest activity is in the world ${activeWorld}.`,
        goToWorld(activeWorld),
        dismiss({ activeWorld: null }),
      ),
  ];
}

const located = ({ file, line, message }) =>
  el("p", {}, el("code", {}, line ? `${file}:${line}` : file), " ", message);

function brokenSave({ file, saved_at: savedAt, problems, in_use: inUse }) {
  const fallback = inUse
    ? `The version saved at ${new Date(inUse).toLocaleString([], { hourCycle: "h23" })} stays in use.`
    : "No version of it is in use.";
  const headline = el(
    "p",
    {},
    el("strong", {}, `${file}, saved at ${clockTime(savedAt)}, did not load. `),
    fallback,
  );
  return notice(file, "error", [headline, problems.map(located)]);
}

function goodSave({ file, saved_at: savedAt, warnings, loaded }) {
  const headline = el(
    "p",
    {},
    el("strong", {}, `${file}, saved at ${clockTime(savedAt)}, is loaded. `),
    `New sessions of ${loaded.join(", ")} use it.`,
  );
  const dismiss = () => {
    dismissedSaves.add(savedAt);
    changed();
  };
  return notice(
    "saved",
    warnings.length ? "warning" : "good",
    [headline, warnings.map(located)],
    link("Dismiss", dismiss),
  );
}

export function emptyState() {
  const { name, world, worlds } = state;
  if (report) return el("h2", {}, world ? "No session was created" : "No world was saved");
  const others = worlds.filter((each) => each.name !== name && each.requests > 0).slice(-5);
  const key = name.startsWith("emu-") ? name : "any-key";
  const start = link("New session", () => changed({ drawer: "world" }), {
    class: "primary opens-world",
  });
  return [
    el("h2", {}, world ? "No session yet" : `No client has used the world ${name}`),
    others.map(otherWorld),
    quiet(world ? "Start one, or point a client here:" : "To use it, point a client here:"),
    el("pre", {}, `ANTHROPIC_BASE_URL=${location.origin}\nANTHROPIC_API_KEY=${key}`),
    world && start,
  ];
}

function otherWorld({ name, sessions, requests }) {
  const activity = `${count(sessions, "session")} and ${count(requests, "request")}`;
  return el("p", { key: name }, `The world ${name} has ${activity}. `, goToWorld(name));
}
