// A saved report: it takes the place of the feed, and lists the findings.

import { adjust, go, NO_FILTERS, view } from "./address.js";
import { el } from "./dom.js";
import { History } from "./history.js";
import { requestRow } from "./requests.js";
import { onChange, report, state } from "./state.js";
import { heading, link, quiet } from "./widgets.js";

const CHOICE = "choice";

/** Keeps the state at the finding, the world and the session that the address names. */
export function browse() {
  let shown = {};
  onChange(() => {
    const place = placeInView();
    if (Object.keys(place).some((part) => place[part] !== shown[part]))
      Object.assign(state, stateAt((shown = place)));
  });
  if (!location.hash && report.findings.length > 0) adjust(openingOf(0));
}

function placeInView() {
  const finding = report.findings[view.finding - 1] ?? null;
  const worlds = named((finding ?? report).worlds);
  const has = (id) => (world) => world.sessions.some(({ session }) => session.id === id);
  const [name, world] =
    worlds.find(([each]) => each === view.world) ??
    worlds.find(([, each]) => has(view.session)(each)) ??
    worlds[0] ??
    [];
  const withId = (id) => world?.sessions.find(({ session }) => session.id === id);
  const error = world?.world.findings.findLast((each) => each.level === "error");
  const saved = withId(view.session) ?? withId(error?.session_id) ?? world?.sessions.at(-1);
  return { finding, name, world, saved };
}

/** Pairs of a name and a world. A world that was reset is there twice, and so is numbered. */
const named = (worlds) =>
  worlds.map((world, index) => {
    const earlier = worlds.slice(0, index).filter(({ name }) => name === world.name).length;
    return [earlier ? `${world.name} ${earlier + 1}` : world.name, world];
  });

function stateAt({ finding, name, world, saved }) {
  const history = new History();
  for (const row of saved?.rows ?? []) history.add(row);
  const headings = named((finding ?? report).worlds).map(([each, { sessions }]) => ({
    name: each,
    sessions: sessions.length,
  }));
  return {
    finding,
    choice: finding?.position && choiceRow(finding, finding.session_id ?? saved?.session.id),
    name,
    world: world && { ...world.world, ...saved?.surroundings },
    worlds: headings,
    session: saved?.session,
    history,
    requests: new Map(world?.requests.map((request) => [request.number, requestRow(request)])),
  };
}

const choiceRow = ({ position }, sessionId) => ({
  key: CHOICE,
  position,
  type: "first choice",
  kind: "choice",
  sessionId,
  related: [],
  note: "The run departs from the orderly one here.",
});

function openingOf(index) {
  const { session_id: session, position } = report.findings[index] ?? {};
  const finding = index >= 0 && String(index + 1);
  return { ...NO_FILTERS, finding, world: null, session, event: position && CHOICE };
}

export function findingList() {
  const { findings, worlds } = report;
  const item = (index, title, id) =>
    el(
      "li",
      { key: index },
      link([el("strong", {}, title), quiet(id)], () => go(openingOf(index)), {
        key: "open",
        class: "entry",
        "aria-current": String((findings[index] ?? null) === state.finding),
      }),
    );
  return (
    findings.length > 0 &&
    el(
      "div",
      { class: "section", key: "findings" },
      heading("Findings", findings.length),
      el(
        "ul",
        { id: "findings" },
        findings.map(({ title, id }, index) => item(index, title, id)),
        worlds.length > 0 && item(-1, "The run without a finding"),
      ),
    )
  );
}

export function findingText() {
  const { title, text } = state.finding;
  const fold = () => adjust({ folded: view.folded ? null : "1" });
  return [
    el(
      "div",
      { class: "line" },
      el("h2", {}, title),
      link(view.folded ? "Show" : "Hide", fold, { key: "fold", subject: "the finding's text" }),
    ),
    !view.folded && el("pre", { key: title, tabindex: 0 }, text),
  ];
}
