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
      differences
        ? `Its first comment lists ${count(differences, "difference")} from the session.`
        : "It replays this session.",
    ),
    el("pre", { class: "file", tabindex: 0, "aria-label": filename }, text),
    dialogFoot(
      "Close",
      button(`Download ${filename}`, () => download(filename, text), { class: "primary" }),
    ),
  ];
}

export function download(filename, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
