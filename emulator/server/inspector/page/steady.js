// A press counts only on a control that the user has had the time to see where it is.

const SETTLE_MS = 500;
const SLACK_PX = 2;

/** By button: `since` when it has been new or on the move, and the place where it `was` before. */
const unsettled = new WeakMap();

/** Change the document, and note which buttons that has moved. */
export function steadily(draw) {
  const before = places();
  const fallbacks = focusableAround(document.activeElement);
  draw();
  const now = performance.now();
  for (const [button, place] of places()) {
    const was = before.get(button);
    if (was && Math.hypot(was.x - place.x, was.y - place.y) <= SLACK_PX) continue;
    unsettled.set(button, { since: now, was: isSettled(button, now) ? was : null });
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

const isSettled = (button, now) => now - (unsettled.get(button)?.since ?? -Infinity) >= SETTLE_MS;

function wasAimedAt(button, { clientX: x, clientY: y }) {
  if (isSettled(button, performance.now())) return true;
  const { was } = unsettled.get(button);
  return Boolean(was) && was.left <= x && x <= was.right && was.top <= y && y <= was.bottom;
}

function checkClick(event) {
  const button = event.target.closest("button:not([data-harmless])");
  const clicks = event.detail; // None for a key, which goes to the control that the user chose.
  if (!button || !clicks) return;
  if (clicks === 1 && wasAimedAt(button, event)) {
    unsettled.set(button, { since: performance.now(), was: null }); // A double tap has no count.
    return;
  }
  event.preventDefault();
  event.stopPropagation();
  button.animate({ opacity: [0.3, 1] }, SETTLE_MS);
}

// The second half of a double click must not hand the focus to what has moved there either.
function checkPress(event) {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
}

function checkKey(event) {
  const isPress = event.key === "Enter" && !event.shiftKey;
  if (isPress && event.repeat) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", checkClick, { capture: true });
addEventListener("mousedown", checkPress, { capture: true });
addEventListener("keydown", checkKey, { capture: true });
