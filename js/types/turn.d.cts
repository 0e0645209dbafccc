import type { Duration, Json, SessionEvent } from "./data.cjs";

export type AgentFunction = (turn: Turn) => unknown;

/** As in an agent's entry in a scenario. */
export interface AgentKeys {
  id?: string;
  config?: Json;
  grades?: (string | Json)[];
}

/** An object becomes JSON. */
export type Text = string | Json;

/** `{NAME: task, ...}`, or the long form `{agent, task, as, copies, wait, inline}`. */
export type Tasks = Json;

export interface ToolOptions {
  server?: string;
  /** What the tool returns, if it is the service that runs it. A list is content blocks. */
  result?: Text | Json[];
  is_error?: boolean;
  expect?: "allow" | "ask" | "deny";
  /** The files that the tool leaves, by path, if it is the service that runs it. */
  writes?: Record<string, string | Uint8Array>;
}

export interface ToolCall extends ToolOptions {
  name: string;
  input?: Json;
}

export interface ToolResult {
  name: string;
  text: string;
  content: Json[];
  isError: boolean;
  /** The client or the tool's policy did not allow the call. It is then an error too. */
  denied: boolean;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Like `JSON.parse`.
  json(): any;
}

/**
 * One message to an agent. A method resolves once its step is done, and takes text literally. If
 * the turn is interrupted, or its thread archived, it rejects with `TurnStopped`.
 */
export interface Turn {
  /** The message's text. */
  readonly message: string;
  /** The thread's `as` name, or else its agent's. */
  readonly name: string;
  /** The agent's configuration, as the API shows it. */
  readonly agent: Json;
  readonly threadId: string;
  readonly sessionId: string;
  /** Its number among copies, from 1. */
  readonly index: number;
  readonly isPrimary: boolean;
  /** The message repeats an outcome's description, because the grader wants more. */
  readonly isRevision: boolean;

  /** With `hold` or `sleep`, the preview streams at once, and the message after the wait. */
  say(text: Text, options?: { hold?: string; sleep?: Duration }): Promise<void>;
  think(): Promise<void>;
  /** End a child's turn with a message to the coordinator. */
  report(text: Text): Promise<void>;
  /** Send the coordinator a message, and go on. */
  tell(text: Text): Promise<void>;

  tool(name: string, input?: Json, options?: ToolOptions): Promise<ToolResult>;
  /** Parallel calls. The results are in call order. */
  tools(...calls: ToolCall[]): Promise<ToolResult[]>;

  /** Start a thread for each task. Resolves to the reports that it waits for, by name. */
  delegate(...tasks: Tasks[]): Promise<Record<string, string>>;
  /** Like `delegate`, but for threads that exist. */
  followUp(...tasks: Tasks[]): Promise<Record<string, string>>;
  /** The step `await`: wait for these reports or workflow runs, or else for all. */
  wait(...names: string[]): Promise<Record<string, string>>;
  /** Those under this name that have come in, one for each copy. */
  reports(name: string): string[];
  /** Consult the advisor, which answers with this text. */
  advise(text: Text, options?: { hold?: string; fails?: boolean }): Promise<void>;
  /** Start a run. Resolves to `completed`, `stopped` or the error's message, if it has ended. */
  workflow(
    name: string,
    phases?: Json[],
    options?: { description?: string; wait?: boolean; timeout?: Duration },
  ): Promise<string | undefined>;
  stopWorkflow(name: string): Promise<void>;

  /** Stay `running` until the test releases this hold. */
  hold(name: string): Promise<void>;
  /** Stay `running` for this long on the world's clock, which the test can advance. */
  sleep(duration: Duration): Promise<void>;
  /** A `session.error`, which ends the turn unless it is `retrying`. */
  error(
    type?: string,
    options?: {
      message?: string;
      retry?: "retrying" | "exhausted" | "terminal";
      retry_after?: Duration;
    } & Json,
  ): Promise<void>;
  /** End the turn with a refusal. */
  refuse(options?: { category?: string; explanation?: string }): Promise<void>;

  /** These steps in one reply of the model. `reports` then has what the threads reported. */
  together(steps: {
    tools?: ToolCall[];
    delegate?: Tasks | Tasks[];
    followUp?: Tasks | Tasks[];
    tell?: Text;
  }): Promise<ToolResult[]>;
  /** End the model request, and start another. */
  nextRequest(): Promise<void>;
  compact(): Promise<void>;
  /** The token counts of this model request. */
  usage(tokens: {
    input_tokens?: number;
    output_tokens?: number;
    cache_creation_input_tokens?: number;
    cache_read_input_tokens?: number;
  }): Promise<void>;
  /** A raw event. */
  emit(event: SessionEvent): Promise<void>;
  /** Call each tool and ask each member, then say what came back. A child reports it. */
  improvise(): Promise<void>;
}

/** Unwinds an agent's function. Code that catches errors should throw this one again. */
export class TurnStopped extends Error {}
