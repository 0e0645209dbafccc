// "Save as scenario": the session on screen, as the importer writes it.

import { dialogFoot, dialogTitle, openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { sessionDrafts } from "./drafts.js";
import { button, count, quiet } from "./widgets.js";

export function saveAsScenario() {
  sessionDrafts().attempt(
    "save",
    (to) => to.exportScenario(),
    (scenario) => openDialog(() => preview(scenario)),
  );
}

function preview({ filename, text, differences }) {
  return [
    dialogTitle("Save as scenario"),
    quiet(
      differences.length
        ? `Its replay has ${count(differences.length, "difference")} from this session:`
        : "It replays this session.",
    ),
    differences.length > 0 && listOf(differences),
    el("pre", { class: "file", tabindex: 0, "aria-label": filename }, text),
    dialogFoot(
      "Close",
      button(`Download ${filename}`, () => download(filename, text), { class: "primary" }),
    ),
  ];
}

function listOf(differences) {
  const items = differences.map((difference) => el("li", {}, difference));
  return el("ul", { class: "differences", tabindex: 0, "aria-label": "Differences" }, ...items);
}

export function download(filename, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
