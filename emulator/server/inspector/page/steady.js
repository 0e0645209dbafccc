// A click counts only on a button that the user has had the time to see where it is.

const SETTLE_MS = 500;

/** By button, each `place` that it has just left, and `when`. One that is new has left no place. */
const moves = new WeakMap();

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

/** Whether the button has been under that point all along. */
const wasAimedAt = (button, { clientX: x, clientY: y }) =>
  recentMoves(button, performance.now()).every(
    ({ place }) =>
      place && place.left <= x && x <= place.right && place.top <= y && y <= place.bottom,
  );

function checkClick(event) {
  const button = event.target.closest("button");
  const clicks = event.detail; // None for a key, which goes to the control that the user chose.
  if (!button || !clicks) return;
  const mayRepeat = button.hasAttribute("data-harmless");
  if (!wasAimedAt(button, event) || (clicks > 1 && !mayRepeat)) {
    event.preventDefault();
    event.stopPropagation();
    button.animate({ opacity: [0.3, 1] }, SETTLE_MS);
  } else if (!mayRepeat) noteMove(button, null, performance.now()); // A double tap has no count.
}

// A click that is ignored must not take the focus either, or the next Enter would press it.
function checkPress(event) {
  const button = event.target.closest("button");
  if (button && (event.detail > 1 || !wasAimedAt(button, event))) event.preventDefault();
}

function checkKey(event) {
  if (event.key === "Enter" && !event.shiftKey && event.repeat) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", checkClick, { capture: true });
addEventListener("mousedown", checkPress, { capture: true });
addEventListener("keydown", checkKey, { capture: true });
