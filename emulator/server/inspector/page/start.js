// Starting a session: a scenario, and an agent that can lead it.

import { go, NO_FILTERS } from "./address.js";
import { byId, el } from "./dom.js";
import { worldDrafts } from "./drafts.js";
import { state } from "./state.js";
import { count, form, heading, labelled, options, quiet, refusalOf, submit } from "./widgets.js";

const PREFERRED = "Clients' new sessions prefer it too, unless it has a match";

/** The user's choice, until the server has come to prefer it too. */
export function chosenScenario() {
  const { scenarios, preferred } = state.world;
  const drafts = worldDrafts("start");
  drafts.forget("scenario", preferred);
  const named = (name) => scenarios.find((scenario) => scenario.name === name);
  return named(drafts.get("scenario")) ?? named(preferred) ?? scenarios.at(-1);
}

export function startForm() {
  const drafts = worldDrafts("start");
  const scenario = chosenScenario();
  const agents = agentsFor(scenario);
  const agent = agents.find(({ value }) => value === drafts.get("agent")) ?? agents[0];

  const prefer = ({ target: { value } }) => {
    drafts.set("scenario", value);
    drafts.attempt(`prefer ${value}`, (to) => to.activate(value));
  };
  const world = state.name;
  const show = (session) => {
    byId("compose").focus({ preventScroll: true }); // Off Start, which a second Enter would press.
    state.wantsMessageFor = session?.id;
    go({ world, session: session?.id, ...NO_FILTERS });
  };
  const start = () =>
    drafts.attempt("start", (to) => to.start({ scenario: scenario.name, ...agent.choice }), show);

  const names = state.world.scenarios.map(({ name }) => name).sort();
  return form(
    { class: "section", key: "start" },
    start,
    heading("New session"),
    labelled(
      "Scenario",
      el("select", { value: scenario.name, oninput: prefer, title: PREFERRED }, options(names)),
    ),
    quiet(scenario.description),
    scenario.faults > 0 &&
      el("p", { class: "caution" }, `It scripts ${count(scenario.faults, "fault")}.`),
    labelled(
      "Agent",
      el(
        "select",
        { ...drafts.field("agent"), value: agent.value },
        options(agents.map(({ value, label }) => [value, label])),
      ),
    ),
    submit("Start", { subject: "a session", class: "primary" }),
    refusalOf(drafts),
  );
}

function agentsFor({ leads }) {
  const fits = (name) => leads.some((lead) => lead.key === "*" || lead.name === name);
  const own = leads.map(({ key, name }) => ({ label: name, choice: { entry: key } }));
  const clients = state.world.agents
    .filter(({ name }) => fits(name))
    .map(({ id, name }) => ({ label: `${name} (the client's)`, choice: { agent_id: id } }));
  return [...own, ...clients].map((agent) => ({ ...agent, value: JSON.stringify(agent.choice) }));
}
