// A button takes no click until the user has had time to see it in its place, and no double press.

import { report } from "./state.js";

const SETTLE_MS = 500;

/** By button, each `place` that it has just left, and `when`. One that is new has left no place. */
const moves = new WeakMap();
let lastPress = null;

/** Change the document, and note which buttons that has moved. */
export function steadily(draw) {
  const before = places();
  const fallbacks = focusableAround(document.activeElement);
  draw();
  const now = performance.now();
  for (const [button, place] of places()) {
    const was = before.get(button);
    if (was?.x !== place.x || was.y !== place.y) noteMove(button, was, now);
  }
  // Never to the next button, which a second Enter would press.
  if (fallbacks[0]?.isConnected === false) {
    fallbacks.find((region) => region.isConnected)?.focus({ preventScroll: true });
  }
}

function places() {
  const shown = [...document.querySelectorAll("button")].filter((each) => each.checkVisibility());
  return new Map(shown.map((button) => [button, button.getBoundingClientRect()]));
}

function focusableAround(node) {
  const region = node?.parentElement?.closest("[tabindex]");
  return node ? [node, ...focusableAround(region)] : [];
}

const recentMoves = (button, now) =>
  (moves.get(button) ?? []).filter(({ when }) => now - when < SETTLE_MS);

function noteMove(button, place, when) {
  moves.set(button, [...recentMoves(button, when), { place, when }]);
}

/** Whether the button has been under that point all along. In a report, none moves by itself. */
const wasAimedAt = (button, { clientX: x, clientY: y }) =>
  report ||
  recentMoves(button, performance.now()).every(
    ({ place }) =>
      place && place.left <= x && x <= place.right && place.top <= y && y <= place.bottom,
  );

/** Two clicks, taps or keys in quick succession, with nothing typed between them. */
const isDouble = (button, { detail: clicks }) =>
  clicks > 1 || (button === lastPress?.button && performance.now() - lastPress.when < SETTLE_MS);

function checkClick(event) {
  const button = event.target.closest("button");
  if (!button) return;
  const isKey = event.detail === 0; // It goes to the control that the user chose, wherever that is.
  const isMiss = !isKey && !wasAimedAt(button, event);
  if (isMiss || (isDouble(button, event) && !button.hasAttribute("data-harmless"))) {
    event.preventDefault();
    event.stopPropagation();
    button.animate({ opacity: [0.3, 1] }, SETTLE_MS);
  } else lastPress = { button, when: performance.now() };
}

// A click that is ignored must not take the focus either, or the next Enter would press it.
function checkPress(event) {
  const button = event.target.closest("button");
  if (button && (event.detail > 1 || !wasAimedAt(button, event))) event.preventDefault();
}

// An Enter that is held down presses nothing.
function checkKey(event) {
  if (event.key === "Enter" && !event.shiftKey && event.repeat) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", checkClick, { capture: true });
addEventListener("mousedown", checkPress, { capture: true });
addEventListener("keydown", checkKey, { capture: true });
addEventListener("input", () => (lastPress = null));
