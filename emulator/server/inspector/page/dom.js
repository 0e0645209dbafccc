// Building the page. Strings only ever become text nodes and attribute values.

export const byId = (id) => document.getElementById(id);

export const el = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, []);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") node.style.cssText = value; // The policy forbids the attribute.
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const drawnFrom = new WeakMap();

/** Show one child per item. An unchanged item keeps its node, and so its focus and typed text. */
export function list(container, items, draw) {
  const keys = items.map((item) => JSON.stringify(item));
  const old = new Map([...container.children].map((node) => [drawnFrom.get(node), node]));
  const nodes = new Set(keys.map((key, index) => old.get(key) ?? draw(items[index])));
  const focused = container.contains(document.activeElement) && document.activeElement;

  for (const node of [...container.children]) if (!nodes.has(node)) node.remove();
  [...nodes].forEach((node, index) => {
    drawnFrom.set(node, keys[index]);
    if (container.children[index] !== node) {
      container.insertBefore(node, container.children[index] ?? null);
    }
  });

  if (focused && focused !== document.activeElement) {
    const controls = [...container.querySelectorAll("[data-focus]")];
    const successor = controls.find((each) => each.dataset.focus === focused.dataset.focus);
    (successor ?? container.querySelector("button") ?? byId("timeline")).focus();
  }
}

/** `choices` are pairs of value and label. Without `chosen`, the user's choice stays. */
export function options(select, choices, chosen) {
  const unchanged = select.dataset.chosen === chosen;
  list(select, choices, ([value, label]) => el("option", { value }, label));
  if (chosen !== undefined && !unchanged) select.value = select.dataset.chosen = chosen;
  select.disabled = !choices.length;
}
