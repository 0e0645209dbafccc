// The page's one dialog.

import { byId, el, patch } from "./dom.js";
import { changed, state } from "./state.js";
import { button, link } from "./widgets.js";

const dialog = byId("dialog");

export const openDialog = (view) => changed({ dialog: view });

export const closeDialog = () => changed({ dialog: null });

export const dialogTitle = (title) => el("h2", { id: "dialog-title" }, title);

/** The way out comes first, and so has the focus if there is no field. */
export const dialogFoot = (wayOut, ...controls) =>
  el("div", { class: "actions" }, link(wayOut, closeDialog, { class: "" }), controls);

export function askFirst(question, consequence, verb, action) {
  const confirm = () => {
    closeDialog();
    action();
  };
  openDialog(() => [
    dialogTitle(question),
    el("p", {}, consequence),
    dialogFoot("Cancel", button(verb, confirm, { class: "danger" })),
  ]);
}

export function drawDialog() {
  if (!state.dialog) dialog.close();
  patch(dialog, state.dialog?.());
  if (state.dialog && !dialog.open) dialog.showModal();
}

dialog.addEventListener("cancel", closeDialog);
