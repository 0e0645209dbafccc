// What the user has typed into a form, and how its last action went. Each belongs to one session,
// or to one world, and is there again when that is shown again.

import { stay } from "./address.js";
import { actions } from "./client.js";
import { changed, identityOf, state } from "./state.js";

const kept = new Map();

export const sessionDrafts = (form = "") =>
  draftsOf(identityOf(state.session), state.session, form);

export const worldDrafts = (form) => draftsOf(state.name, null, form);

function draftsOf(owner, session, form) {
  const key = JSON.stringify([state.name, owner, form]);
  if (!kept.has(key)) kept.set(key, new Drafts(key, state.name, session?.id));
  return kept.get(key);
}

class Drafts {
  /** The `Refusal` of the last action, if it failed. */
  refusal = null;
  #key;
  #actions;
  #isOfSession;
  #values = new Map();
  #underWay = new Set();

  constructor(key, world, sessionId) {
    this.#key = key;
    this.#actions = actions(world, sessionId);
    this.#isOfSession = Boolean(sessionId);
  }

  get(name, otherwise = "") {
    return this.#values.get(name) ?? otherwise;
  }

  set(name, value) {
    this.#values.set(name, value);
    changed();
  }

  /** Forget the text, unless the user has changed it since it was sent. */
  forget(name, sent) {
    if (this.get(name) === sent) this.#values.delete(name);
  }

  /** The attributes of a field or a menu that edits this draft. */
  field(name, otherwise) {
    return {
      key: `${this.#key} ${name}`,
      value: this.get(name, otherwise),
      oninput: ({ target }) => this.set(name, target.value),
      onfocus: this.#isOfSession ? stay : null,
    };
  }

  checkbox(name, otherwise = false) {
    const oninput = ({ target }) => this.set(name, target.checked);
    return {
      key: `${this.#key} ${name}`,
      type: "checkbox",
      checked: this.get(name, otherwise),
      oninput,
    };
  }

  /** Run `action` with the client's actions, unless one on the same subject is under way. */
  async attempt(subject, action, onceApplied = () => {}) {
    if (this.#underWay.has(subject)) return;
    this.#underWay.add(subject);
    try {
      const result = await action(this.#actions);
      this.refusal = null;
      onceApplied(result);
    } catch (refusal) {
      this.refusal = refusal;
      if (this.#isOfSession && state.session?.id === this.#actions.sessionId) stay();
      if (refusal.applied) onceApplied();
    }
    this.#underWay.delete(subject);
    changed();
  }

  dismiss() {
    this.refusal = null;
    changed();
  }
}
