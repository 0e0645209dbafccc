// The steps that a person can take for an agent: the fields of each, and the step that they make.

import { el } from "./dom.js";
import { parseExactly } from "./numbers.js";
import { state } from "./state.js";
import { options, quiet, textBox } from "./widgets.js";

const VERDICTS = {
  allow: "The policy auto allows it",
  ask: "The policy auto asks the client",
  deny: "The policy auto denies it",
};

const ALL_MEMBERS = "All members";

/**
 * By the label of its button, each step that this turn allows. `unsent` is the text that has been
 * typed for a step, and `endsTurn` says that no other step can follow.
 */
export function stepsFor(turn, drafts, label) {
  const parts = {
    box: (name, prompt, more) =>
      textBox(`${prompt}: ${label}`, { ...drafts.field(name), placeholder: prompt, ...more }),
    menu(name, prompt, labels) {
      const chosen = labels.includes(drafts.get(name)) ? drafts.get(name) : labels[0];
      const attributes = {
        ...drafts.field(name),
        value: chosen,
        "aria-label": `${prompt}: ${label}`,
      };
      return [labels.indexOf(chosen), el("select", attributes, options(labels))];
    },
    drafts,
  };
  const steps = {
    Say: speech("say", "What it says", parts),
    Call: turn.tools.length > 0 && call(turn.tools, parts),
    Delegate: turn.is_primary && turn.roster.length > 0 && delegation(turn, parts),
    Wait: awaitable(turn).length > 0 && waiting(turn, parts),
    Tell: !turn.is_primary && speech("tell", "What it tells the coordinator", parts),
    Report: !turn.is_primary && { ...speech("report", "Its report", parts), endsTurn: true },
    Fail: failure(parts),
  };
  return Object.fromEntries(Object.entries(steps).filter(([, step]) => step));
}

function speech(key, prompt, { box, drafts }) {
  const text = drafts.get(key);
  return {
    fields: box(key, prompt, { required: true }),
    unsent: text,
    step: () => ({ [key]: text }),
    onceTaken: () => drafts.forget(key, text),
  };
}

function call(tools, { box, menu, drafts }) {
  const labels = tools.map(({ server, name }) => (server ? `${server} · ${name}` : name));
  const [index, choice] = menu("tool", "Tool", labels);
  const { name, server, kind, description, sample_input: sample, is_auto: isAuto } = tools[index];
  const own = (part) => `${part} of ${labels[index]}`;
  const [nameKey, inputKey, resultKey, errorKey] = ["name", "input", "result", "error"].map(own);
  const input = drafts.get(inputKey, JSON.stringify(sample ?? {}, null, 2));
  const [verdictIndex, verdict] = menu(own("verdict"), "Verdict", Object.values(VERDICTS));
  const runsOnService = kind !== "custom";
  const typed = [drafts.get(inputKey), drafts.get(resultKey)].join("\n").trim();
  return {
    unsent: typed !== drafts.get(own("sent")) && typed,
    onceTaken: () => drafts.set(own("sent"), typed),
    fields: [
      choice,
      quiet(description),
      // Only an MCP server knows what its tools are called.
      server &&
        box(nameKey, "Name of the tool", { value: drafts.get(nameKey, name), required: true }),
      // Enter breaks the line here, as in any editor of JSON.
      box(inputKey, "Input", { value: input, class: "code", spellcheck: "false", onkeydown: null }),
      isAuto && verdict,
      runsOnService && [
        box(resultKey, "Result (optional)"),
        el("label", {}, el("input", drafts.checkbox(errorKey)), "The result is an error"),
      ],
    ],
    step: () => ({
      tool: {
        name: drafts.get(nameKey, name),
        server: server ?? undefined,
        input: parsed(input),
        expect: isAuto ? Object.keys(VERDICTS)[verdictIndex] : undefined,
        ...(runsOnService && {
          result: drafts.get(resultKey) || undefined,
          is_error: drafts.get(errorKey, false),
        }),
      },
    }),
  };
}

function parsed(input) {
  try {
    return parseExactly(input);
  } catch (error) {
    throw new Error(`The input is not JSON: ${error.message}`, { cause: error });
  }
}

function delegation({ roster, threads }, { box, menu, drafts }) {
  const targets = [
    ...roster.map((agent) => ({ label: agent, key: "delegate", agent })),
    ...threads.map((agent) => ({ label: `${agent} (follow up)`, key: "follow_up", agent })),
  ];
  const [index, choice] = menu(
    "member",
    "To",
    targets.map(({ label }) => label),
  );
  const { key, agent } = targets[index];
  const task = drafts.get("task");
  return {
    fields: [
      choice,
      box("task", "Task", { required: true }),
      el("label", {}, el("input", drafts.checkbox("wait", true)), "Wait for the report"),
    ],
    unsent: task,
    step: () => ({ [key]: { agent, task, wait: drafts.get("wait", true) } }),
    onceTaken: () => drafts.forget("task", task),
  };
}

/** The members whose reports are yet to come, or have come and are yet to be read. */
const awaitable = ({ reports, unread }) =>
  Object.keys(reports).filter((name) => reports[name].includes(null) || unread.includes(name));

function waiting(turn, { menu }) {
  const names = awaitable(turn);
  const [index, choice] = menu("awaited", "Wait for", [ALL_MEMBERS, ...names]);
  return { fields: choice, step: () => ({ await: index ? [names[index - 1]] : names }) };
}

function failure({ box, menu, drafts }) {
  const kinds = state.world.menus.session_errors;
  const [index, type] = menu(
    "error",
    "Error",
    kinds.map((kind) => kind.type),
  );
  const [retryIndex, retry] = menu("retry", "Retry", kinds[index].retries);
  const message = drafts.get("error message");
  return {
    fields: [type, retry, box("error message", "Message (optional)")],
    unsent: message,
    endsTurn: kinds[index].retries[retryIndex] !== "retrying",
    onceTaken: () => drafts.forget("error message", message),
    step: () => ({
      error: {
        type: kinds[index].type,
        retry: kinds[index].retries[retryIndex],
        message: message || undefined,
      },
    }),
  };
}
