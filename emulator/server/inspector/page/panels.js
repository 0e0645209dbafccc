// The lists around the timeline. `act` takes a function of the client's actions, and runs it.

import { byId, el, list } from "./dom.js";

const json = (value, indent) => el("pre", {}, JSON.stringify(value, null, indent));
const status = (word) => el("span", { class: `status ${word}` }, word);
const name = (text) => el("strong", { title: text }, text);
const quiet = (text) => text && el("p", { class: "quiet" }, text);

function button(label, subject, click, kind) {
  const full = `${label} ${subject}`;
  const attributes = { type: "button", class: kind, "aria-label": full, "data-focus": subject };
  return el("button", { ...attributes, click }, label);
}

export function showSessions(sessions, currentId, choose) {
  const items = sessions.map((each) => ({ ...each, current: each.id === currentId })).reverse();
  list(byId("sessions"), items, (session) => {
    const { id, current } = session;
    const time = new Date(session.created_at).toLocaleTimeString([], { hour12: false });
    const heading = name(session.title || session.agent_name);
    const choice = el(
      "button",
      { "aria-current": current, "data-focus": id, click: () => choose(id) },
      el("span", { class: "line" }, heading, status(session.status)),
      el("span", { class: "quiet" }, `${time} · …${id.slice(-6)}`),
    );
    return el("li", {}, choice);
  });
}

export function showHolds(holds, act) {
  list(byId("holds"), holds, ({ name: hold, released }) => {
    const toggle = released
      ? button("Close", hold, () => act((to) => to.close(hold)))
      : button("Release", hold, () => act((to) => to.release(hold)));
    return el("li", { class: "line" }, name(hold), toggle);
  });
}

export function showFindings(world, threads) {
  const late = threads.filter((thread) => thread.late_stream);
  const items = [
    ...(world?.errors ?? []).map((each) => ({ ...each, level: "error" })).reverse(),
    ...late.map((thread) => ({ code: "late_stream", message: thread.late_stream })),
    ...[...(world?.warnings ?? [])].reverse(),
  ];
  list(byId("findings"), items, ({ code, message, level = "warning" }) =>
    el("li", { class: `card ${level}` }, name(code), el("p", {}, message)),
  );
}

export function showQueue(events) {
  list(byId("queued"), events, (event) => el("li", { class: "card" }, json(event)));
}

export function showCalls(threads, act) {
  const calls = threads.flatMap(({ calls, label }) => calls.map((call) => ({ ...call, label })));
  list(byId("calls"), calls, ({ id, name: tool, input, needs, label }) => {
    const subject = `${tool} for ${label}`;
    const confirms = needs === "user.tool_confirmation";
    const prompt = confirms ? "Reason to deny" : "Result";
    const field = el("input", { placeholder: prompt, "aria-label": `${prompt}: ${subject}` });
    const choice = (word, send, kind) => button(word, subject, () => act(send), kind);
    const answers = confirms
      ? [
          choice("Deny", (to) => to.confirm(id, "deny", field.value)),
          choice("Allow", (to) => to.confirm(id, "allow"), "primary"),
        ]
      : [
          choice("Fail", (to) => to.answer(id, field.value, true)),
          choice("Answer", (to) => to.answer(id, field.value, false), "primary"),
        ];
    return el(
      "li",
      { class: "card warning" },
      el("div", { class: "line" }, name(label), el("code", {}, tool)),
      json(input),
      el("div", { class: "line" }, field, answers),
    );
  });
}

export function showThreads(threads, act) {
  list(byId("threads"), threads, (thread) => {
    const { id, label, hold } = thread;
    const choice = (word, send) => button(word, label, () => act(send));
    const busy = thread.status !== "idle" || thread.waits_for.length > 0;
    const live = thread.status !== "terminated";
    const choices = [
      hold && choice("Release", (to) => to.release(hold)),
      live && busy && choice("Interrupt", (to) => to.interrupt(id)),
      thread.status === "idle" && !thread.is_primary && choice("Archive", (to) => to.archive(id)),
    ];
    return el(
      "li",
      { class: "card" },
      el("div", { class: "line" }, name(label), status(thread.status), choices),
      thread.waits_for.map((what) => el("p", {}, `Waits for ${what}`)),
      quiet(thread.line),
    );
  });
}

export function showEvent(row, select) {
  const detail = byId("detail");
  detail.hidden = !row;
  if (!row) return;
  const jump = (other) => () => {
    select(other);
    byId("timeline").focus();
  };
  const links = row.related.map((other) =>
    el("button", { click: jump(other) }, `Go to ${other.event.type}`),
  );
  const copy = row.cross_posted;
  const differs = copy && JSON.stringify(copy) !== JSON.stringify(row.event);
  const parts = [
    el("div", { class: "line" }, name(row.event.type), button("Close", "the event", jump(null))),
    ...links,
    json(row.event, 2),
    copy && el("h2", {}, differs ? "On the primary stream" : "Also on the primary stream"),
    differs && json(copy, 2),
  ];
  detail.replaceChildren(...parts.filter(Boolean));
}
