/// <reference lib="esnext.disposable" />

import type {
  Diagnosis,
  Fault,
  Finding,
  JournalEntry,
  Json,
  Path,
  Scenario,
  SessionEvent,
  Settings,
  ThreadState,
} from "./data.cjs";
import type { AgentFunction, AgentKeys } from "./turn.cjs";

export interface StartOptions extends Settings {
  scenarios?: Scenario[];
  /** Where a relative path is looked for, before the working directory. */
  folder?: Path;
  /** The runner's limit for the test. A stuck session and a wait then end before it does. */
  testTimeoutMs?: number;
}

export interface TestOptions extends StartOptions {
  /** The codes of warnings that fail the test too, or `all`. */
  failOn?: string | string[];
  /** URLs that requests for the API may reach as they are, each with everything below it. */
  passthrough?: string | URL | (string | URL)[];
  /** A folder for an HTML report of each failed test. The default is `AGENTS_EMULATOR_REPORTS`. */
  reports?: Path;
  /** What the report calls the test. The default is the test's name, or else its file and line. */
  title?: string;
}

type ErrorClass = abstract new (...values: never[]) => unknown;

export interface ExploreOptions extends TestOptions {
  /** The most runs before shrinking. The default is 100. */
  runs?: number;
  /** With `false`, only orders and quirks are chosen. The default is every kind of choice. */
  deep?: boolean;
  /** Adds cut streams to a search that is not `deep`. */
  cuts?: boolean;
  /** What the test may throw after a fatal choice. Without it, no such choice is made. */
  mayRaise?: ErrorClass | ErrorClass[];
  /** What to leave out: kinds of choice such as `stall`, points, or a plan as it is printed. */
  skip?: string | string[];
  /** The ids of findings that do not fail the test. */
  known?: string | string[];
  /** Stop at this many new findings. The default is to look for all. */
  maxFindings?: number;
  /** Run just this plan. The default is the variable `EMULATOR_REPLAY`. */
  replay?: string;
  /** The runner's limit for all the runs. Shortly before it, the search fails with its findings. */
  testTimeoutMs?: number;
  /** Ends the search, which rejects with the signal's reason and the findings so far. */
  signal?: AbortSignal;
  /** Cleans up after each run, once nothing more is made to go wrong. */
  afterEach?: () => unknown;
}

export interface InSession {
  /** An id, or the name of a scenario for all the sessions that play it. */
  session?: string;
}

export interface InThread extends InSession {
  /** An id, an `as` name or an agent's name. The default is the primary. */
  thread?: string;
}

export interface Waiting {
  /** In seconds. The default is 10. A wait also ends shortly before the test's time does. */
  timeout?: number;
}

export interface Counting extends Waiting {
  count?: number;
}

export interface Searching {
  /** Globs for what to skip in a folder. */
  exclude?: string | string[];
}

type Names<Options> = string[] | [string, ...string[], Options];

/** One world of an emulator: an isolated account, with its scenarios, holds, faults and clock. */
export interface Handle extends AsyncDisposable {
  readonly url: string;
  readonly apiKey: string;
  /** The environment variables that point an SDK here, for a subprocess. */
  readonly env: Record<string, string>;
  /** The key with which a worker serves this self-hosted environment. */
  environmentKey(environmentId: string): Promise<string>;

  /** Load scenarios, with what they extend, each in place of any scenario of the same name. */
  load(scenarios: Scenario | Scenario[], options?: Settings & Searching): Promise<void>;
  /** Load scenarios into every world of the server, present and future. */
  push(scenarios: Scenario | Scenario[], options?: Searching): Promise<void>;
  /** Make new sessions prefer this loaded scenario. */
  activate(name: string): Promise<void>;
  /** Remove a scenario, with its faults and what it declares. Its sessions play on. */
  unload(name: string): Promise<void>;
  /** Have a function play this agent. It is called once for each message. */
  agent(name: string, play: AgentFunction): Promise<void>;
  agent(name: string, keys: AgentKeys, play: AgentFunction): Promise<void>;
  /** Override settings of every scenario, for the sessions that are created from now on. */
  configure(settings: Settings): Promise<void>;
  /** Open these holds. They stay open until `closeHold`. */
  release(...holds: Names<InSession>): Promise<void>;
  closeHold(...holds: Names<InSession>): Promise<void>;
  /** Add a fault, with the keys that it has in a scenario. */
  fault(fault: Fault & InSession): Promise<void>;
  /** Remove the faults, also those of scenarios, and end the outages that they have begun. */
  clearFaults(options?: InSession): Promise<void>;
  /** Move the world's clock on, and run what falls due. */
  advance(seconds: number): Promise<void>;
  /** Send this world's webhooks to the URL from now on. Resolves to the signing secret. */
  webhook(url: string, options?: { secret?: string }): Promise<string>;
  /** Send a webhook that no request causes, such as `agent.deleted`. */
  sendWebhook(
    type: string,
    id: string,
    otherIds?: { session_thread_id?: string; vault_id?: string },
  ): Promise<void>;
  /** Return the world to its start, with the scenarios and settings that it began with. */
  reset(): Promise<void>;

  /** Resolves once a thread is at each of these holds. */
  waitHeld(...holds: Names<InSession & Waiting>): Promise<void>;
  /** Resolves to the thread's `count`th event of this type, once there is one. */
  waitFor(type: string, options?: InThread & Counting): Promise<SessionEvent>;
  /** Resolves to the `count`th call of this SDK method, such as `sessions.create`. */
  waitForRequest(name: string, options?: InSession & Counting): Promise<JournalEntry>;

  thread(name?: string, options?: InSession): Promise<ThreadState>;
  threads(options?: InSession): Promise<ThreadState[]>;
  /** The thread's history, as its stream showed it. */
  events(type?: string, options?: InThread): Promise<SessionEvent[]>;
  /** The events that clients sent and the emulator accepted, as they were sent. */
  sent(type?: string, options?: InSession): Promise<SessionEvent[]>;
  /** The journal of API calls. `name` is an SDK method. */
  requests(name?: string, options?: InSession): Promise<JournalEntry[]>;
  /** The requests and all threads' events, in order. `normalized` suits a snapshot test. */
  timeline(options?: InSession & { normalized?: boolean }): Promise<Json[]>;
  /** The deliveries, once no attempt is under way, or as they stand after the timeout. */
  webhooks(type?: string, options?: Waiting): Promise<Json[]>;
  /** What scripts have written in the session, by path. */
  files(options?: InSession): Promise<Record<string, string>>;
  /** Mistakes of the client that the service would let pass. */
  warnings(): Promise<Finding[]>;
  diagnosis(options?: InSession): Promise<Diagnosis>;
  /** The diagnosis as text, with each thread's timeline. */
  report(options?: InSession): Promise<string>;
  /** Rejects if a world in the scope has had an error, or a warning that `failOn` names. */
  verdict(options?: {
    failOn?: TestOptions["failOn"];
    scope?: "server" | "world";
    /** A file for an HTML report of those worlds, which is written whether they pass or not. */
    report?: Path;
  }): Promise<string>;
  /** The server's worlds, the most recently used first. */
  worlds(): Promise<Json[]>;

  /** Unwind the agents' functions, and free the world if it is this handle's own. */
  close(): Promise<void>;
}

export interface HandleClass<Emulator> {
  /** A new world, on the server at `AGENTS_EMULATOR_URL`, or else on one that this worker starts. */
  start(options?: StartOptions): Promise<Emulator>;
  /** A new world on this server, or the one that `apiKey` reaches. */
  connect(url: string | undefined, apiKey?: string): Promise<Emulator>;
  /**
   * Run a test in a new world, to which all its requests for the API go. It rejects after a
   * scenario error or a stuck session, even if the test has passed, and adds the world's report to
   * any failure.
   */
  run<T>(options: TestOptions, test: (emulator: Emulator) => T | Promise<T>): Promise<T>;
  /**
   * Run a test again and again, each time in a new world in which other things go wrong. It
   * resolves to what the pass has covered, or rejects with all its findings and their plans.
   */
  explore(options: ExploreOptions, test: (emulator: Emulator) => unknown): Promise<string>;
}

/** The emulator refused what a test asked of it, or failed the test. The message says why. */
export class EmulatorError extends Error {}

/** A wait ran out of time. The message says what each thread is waiting for. */
export class WaitTimeoutError extends EmulatorError {}
