// The bar at the top: the connection, the world, and the drawers of a narrow window.

import { go } from "./address.js";
import { el } from "./dom.js";
import { worldDrafts } from "./drafts.js";
import { problemCount } from "./problems.js";
import { download } from "./saving.js";
import { changed, report, state } from "./state.js";
import { button, count, options, toggle } from "./widgets.js";

const ICON = document.querySelector("link[rel=icon]").href;

const connection = ({ name, outage }) =>
  el(
    "span",
    { id: "connection", class: `status ${outage || !name ? "terminated" : "running"}` },
    outage ? "offline" : name && "live",
  );

function savedAt() {
  const time = new Date(report.saved_at).toLocaleString([], { hourCycle: "h23" });
  return el("span", { id: "connection", class: "quiet" }, `Report, saved ${time}`);
}

const saveReport = () =>
  worldDrafts("report").attempt(
    "save",
    (to) => to.exportReport(),
    (html) => download("emulator-report.html", html),
  );

export function topBar() {
  const { name, worlds, drawer } = state;
  const opens = (region, label, more) =>
    toggle(label, drawer === region, () => changed({ drawer: drawer === region ? null : region }), {
      key: region,
      class: `toggle opens-${region}`,
      ...more,
    });
  const choices = worlds.map((world) => [
    world.name,
    `${world.name} (${count(world.sessions, "session")})`,
  ]);
  if (name && !state.world) choices.push([name, `${name} (not in use)`]);
  const problems = state.world ? problemCount() : 0;
  return [
    opens("world", report?.findings.length ? "Findings" : "Sessions"),
    el("img", { src: ICON, alt: "", width: 20, height: 20 }),
    el("h1", { title: report?.title }, report?.title ?? "Managed Agents emulator"),
    report ? savedAt() : connection(state),
    state.world && button("Save report", saveReport, { title: "This world, as one HTML file" }),
    el(
      "label",
      { hidden: Boolean(report) && choices.length < 2 },
      el("span", { class: "quiet" }, "World"),
      el(
        "select",
        {
          "aria-label": "World",
          value: name,
          oninput: ({ target }) => go({ world: target.value }),
        },
        options(choices),
      ),
    ),
    opens("panels", [
      "Threads",
      problems > 0 &&
        el("span", { class: "count alarm", title: count(problems, "problem") }, problems),
    ]),
  ];
}
