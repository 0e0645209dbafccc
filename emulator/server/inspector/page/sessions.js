// The list of sessions, and the heading of the one on screen.

import { go, stay, view } from "./address.js";
import { askFirst } from "./dialog.js";
import { el } from "./dom.js";
import { sessionDrafts } from "./drafts.js";
import { saveAsScenario } from "./saving.js";
import { report, state } from "./state.js";
import {
  button,
  clockTime,
  count,
  heading,
  line,
  link,
  shortId,
  status,
  toggle,
} from "./widgets.js";

const titleOf = (session) => session.title || session.agent_name;

export function sessionList() {
  const { sessions } = state.world;
  if (!sessions.length) return null;
  const follow = toggle("Follow", !view.session, () => (view.session ? go({}) : stay()), {
    subject: "the newest session",
  });
  return el(
    "div",
    { class: "section", key: "sessions" },
    heading("Sessions", sessions.length, !report && follow),
    el("ul", { id: "sessions" }, sessions.toReversed().map(sessionItem)),
  );
}

function sessionItem(session) {
  const { id, created_at: createdAt, scenario, waits } = session;
  const content = [
    line(
      el("strong", {}, titleOf(session)),
      waits ? el("span", { class: "status waiting" }, "waiting") : status(session.status),
    ),
    el("span", { class: "quiet" }, `${clockTime(createdAt)} · ${shortId(id)} · ${scenario}`),
  ];
  const attributes = {
    key: id,
    class: "entry",
    title: id,
    "aria-current": String(id === state.session?.id),
  };
  return el(
    "li",
    { key: id },
    link(content, () => go({ world: state.name, session: id }), attributes),
  );
}

export function sessionHeading() {
  const { session, history, world } = state;
  const drafts = sessionDrafts();
  const facts = [
    session.scenario,
    count(history.rows.length, "event"),
    `${count(session.streams, "stream")} open`,
    session.stalled_streams > 0 && `${session.stalled_streams} stalled`,
  ];
  const archive = () =>
    askFirst(
      `Archive ${titleOf(session)}?`,
      "Its streams end, and it takes no more events. This cannot be undone.",
      "Archive",
      () => drafts.attempt("archive", (to) => to.archive()),
    );
  const isBusy = session.status !== "idle";
  return [
    el(
      "div",
      { class: "identity" },
      line(
        el("h2", { id: "title" }, titleOf(session)),
        el("span", { id: "status", class: `status ${session.status}` }, session.status),
        !report &&
          world.sessions.at(-1).id !== session.id &&
          link("Newer session", () => go({}), { title: "Follow the newest session" }),
      ),
      el(
        "p",
        { id: "subtitle", class: "quiet" },
        facts.filter(Boolean).join(" · "),
        " · ",
        el("span", { class: "id" }, session.id),
      ),
    ),
    el(
      "div",
      { class: "actions", key: session.id },
      button("Save as scenario", saveAsScenario, { disabled: !history.rows.length }),
      !session.is_over && [
        button("Interrupt all", () => drafts.attempt("interrupt", (to) => to.interrupt()), {
          disabled: !session.threads.some((thread) => thread.can_be_interrupted),
        }),
        button("Archive", archive, {
          subject: "the session",
          disabled: isBusy,
          title: isBusy && "Only an idle session can be archived",
        }),
      ],
    ),
  ];
}
