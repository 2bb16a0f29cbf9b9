import type { Problem, Result } from "../contracts/result.ts";

/** `host` can change the world and is proposed first. `read` only looks, and `pure` only computes. */
export type Effect = "host" | "read" | "pure";

/** A request for data from a person. */
export interface Interaction {
  toolName: string;
  arguments: Record<string, unknown>;
  message?: string;
  /** A JSON Schema. The engine checks the answer against it. */
  responseSchema: Record<string, unknown>;
}

/** What became of a question. */
export type Resolution = { status: "resolved"; payload?: unknown } | { status: "cancelled" };

/** A run's side of its stream. */
export interface StreamIo {
  /** Whole characters, in order within a channel. The engine bounds what it keeps. */
  write(channel: string, text: string): void;
  /** 501 if the host has no way to ask. */
  ask(interaction: Interaction): Promise<Result<Resolution>>;
  /** Aborts when the run is stopped: by KILL, its time limit, or the end of its loop. */
  signal: AbortSignal;
}

/** A call that has started. */
export interface Run {
  /** Never rejects. With no `problem`, an exit code other than 0 is a 500, and anything else is a 200. */
  ended: Promise<{ exitCode?: number; problem?: Problem }>;
  /** Resolves once nothing of it is left. It is also called after a normal end, when the loop is over. */
  stop?(): Promise<void>;
  /** Present while it takes input. Null ends the input. */
  send?(text: string | null): Promise<Result<void>>;
  /** Identifies what may outlive a killed engine, for `Executor.reap`. */
  remains?: string;
}

/** Something that fills a stream. Nothing happens until `start`, which never throws. */
export interface Launcher {
  /** The default channel comes first. */
  channels: readonly string[];
  start(io: StreamIo): Promise<Result<Run>>;
}

/** What a call names in its parentheses. */
export interface CallTarget {
  /** As written. */
  raw: string;
  /** Root-relative, if it is a path and not a URI. It may lead outside the root. */
  path?: string;
  /** Its whole text, if it is a member or another resource that the caller may read. */
  read(): Promise<Result<string>>;
}

/** An executor's fence, as it was written. */
export interface Call {
  target?: CallTarget;
  body: string;
  /** Less those that belong to the engine: `tags` and `background`. An unknown one is a 400. */
  options: Record<string, unknown>;
}

/** A call that has been checked, and can be reviewed before it starts. */
export interface PreparedCall extends Launcher {
  /** It depends on the executor and the target, never on the body. */
  effect: Effect;
  /** For capability selectors, where the target names a tool. */
  tool?: string;
  /** Exactly what will run, for whoever decides on it. */
  command: string;
  cwd?: string;
  env?: Record<string, string>;
}

/** What a fence tag such as `sh` names. */
export interface Executor {
  readonly name: string;
  /** One line, listed in a model's first turn. */
  readonly summary: string;
  /** Its body is JSON, which helps the parser to tell where the fence ends. */
  readonly takesJson?: boolean;
  /** Words for a capability policy to select by. */
  readonly traits?: readonly string[];
  /** Where targets name tools: all their names. */
  readonly tools?: readonly string[];
  /** Markdown that a model reads on demand: how to call it, with an example. It leaves out tools that are not `allowed`. */
  document(allowed: (tool: string) => boolean): string;
  /** Checks a call and says what it would do: 400 for a bad target, body or option, 404 for an unknown tool. */
  prepare(call: Call): Promise<Result<PreparedCall>>;
  /** Stops what a run left behind when its engine was killed. */
  reap?(remains: string): Promise<void>;
}
