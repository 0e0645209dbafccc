// Views describe elements, and `patch` makes the document match. Strings only ever become text
// nodes and attribute values.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = new Set(["value", "checked"]);
const described = new WeakMap();

export const byId = (id) => document.getElementById(id);

export const el = (tag, attributes, ...children) => ({ tag, attributes, children });

/** An element keeps its node, and so its focus, for as long as its tag and `key` stay the same. */
export function patch(parent, ...children) {
  const wanted = identified(children.flat(Infinity).filter(Boolean));
  const existing = new Map();
  for (const node of [...parent.childNodes]) {
    const identity = described.get(node)?.identity;
    if (wanted.has(identity)) existing.set(identity, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [identity, view] of wanted) {
    const node = existing.get(identity) ?? create(view, parent);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    update(node, view);
    described.set(node, { identity, attributes: view.attributes });
  }
}

/** Without a key, the first class and the order among such siblings tell elements apart. */
function identified(views) {
  const counts = new Map();
  return new Map(
    views.map((view) => {
      const kind = `${view.tag} ${view.attributes?.key ?? view.attributes?.class?.split(" ")[0]}`;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      return [`${counts.get(kind)} ${kind}`, view];
    }),
  );
}

function create({ tag }, parent) {
  if (!tag) return document.createTextNode("");
  return document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
}

function update(node, view) {
  if (!view.tag) {
    if (node.data !== String(view)) node.data = view;
    return;
  }
  patch(node, view.children); // First, since a menu's value must be among its options.
  const before = described.get(node)?.attributes ?? {};
  for (const name in { ...before, ...view.attributes }) {
    const value = view.attributes[name];
    if (PROPERTIES.has(name)) {
      if (node[name] !== value) node[name] = value;
    } else if (value !== before[name]) setAttribute(node, name, value);
  }
}

function setAttribute(node, name, value) {
  if (name === "key") return;
  if (name.startsWith("on")) node[name] = value;
  else if (name === "style")
    node.style.cssText = value ?? ""; // The policy forbids the attribute.
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value);
}
