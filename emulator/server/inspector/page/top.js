// The bar at the top: the connection, the world, and the drawers of a narrow window.

import { go } from "./address.js";
import { el } from "./dom.js";
import { problemCount } from "./problems.js";
import { changed, state } from "./state.js";
import { count, options, toggle } from "./widgets.js";

export function topBar() {
  const { name, worlds, outage, drawer } = state;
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
    opens("world", "Sessions"),
    el("img", { src: "/_emulator/inspector/icon.svg", alt: "", width: 20, height: 20 }),
    el("h1", {}, "Managed Agents emulator"),
    el(
      "span",
      { id: "connection", class: `status ${outage || !name ? "terminated" : "running"}` },
      outage ? "offline" : name && "live",
    ),
    el(
      "label",
      {},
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
