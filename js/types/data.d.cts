// What is passed to the emulator and what it returns. The keys of scenarios and of the API keep
// their own spelling, and times are in seconds.

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- A test reads these without a cast.
export type Json = Record<string, any>;

/** Seconds, or text such as `250ms`. */
export type Duration = number | string;

export type Path = string | URL;

/** A file, a folder of files, or the scenario itself. */
export type Scenario = Path | Json;

/** These override what scenarios say. */
export interface Settings {
  timing?: "patient" | "instant" | "realistic" | Json;
  seed?: number;
  stuck_after?: Duration;
  quirks?: string | string[] | Record<string, boolean | number>;
  faults?: Fault[];
  /** Agents that have no entry in a scenario improvise. */
  improvise?: boolean;
}

export type Fault = (RequestFault | StreamFault) & {
  message?: string;
  skip?: number;
  times?: number;
  /** The fault goes on until this hold is released. */
  until?: string;
  optional?: boolean;
};

export interface RequestFault {
  /** An SDK method, such as `sessions.create`, or `*`. */
  request: string;
  status?: number;
  applied?: boolean;
  retry_after?: Duration;
  delay?: Duration;
  drop?: boolean;
}

export interface StreamFault {
  stream: string;
  after?: string | number;
  cut?: "eof" | "reset" | "error" | "stall";
}

export interface SessionEvent extends Json {
  type: string;
}

/** A thread at the moment when it was asked for. */
export interface ThreadState {
  id: string;
  /** Its `as` name, or else its agent's. */
  name: string;
  agentName: string;
  sessionId: string;
  isPrimary: boolean;
  status: "idle" | "running" | "rescheduling" | "terminated";
  /** Why it is idle, as its last idle event gave it. */
  stopReason: Json | null;
  /** The `file:line` of the step that it is at. */
  line: string | null;
  waitsFor: string[];
}

export interface JournalEntry extends Json {
  name: string | null;
  method: string;
  path: string;
  status: number | null;
  error: string | null;
  applied: boolean;
}

export interface Finding {
  code: string;
  message: string;
}

export interface Diagnosis {
  errors: Finding[];
  warnings: Finding[];
  sessions: Json[];
}
