import type { GenericSchema } from "valibot";
import type { Result } from "../contracts/result.ts";
import type { Connector } from "./connector.ts";
import type { Executor } from "./executor.ts";

/** What an enabled definition gives a worker. */
export interface Attachment {
  executors?: readonly Executor[];
  connectors?: readonly Connector[];
  /** For a definition that has no executor to describe it: one line, and Markdown to read on demand. */
  document?: { summary: string; text: string };
  /** False once it has broken, so that the engine attaches it again between turns. */
  isAlive?(): boolean;
  close?(): Promise<void>;
}

/** A definition that has been found, under the alias that it would have. */
export interface Candidate<Definition = unknown> {
  alias: string;
  definition: Definition;
  summary?: string;
}

/** A kind of thing that can be added to a worker: skills, MCP servers, remote agents. The engine owns the six verbs. */
export interface Family<Definition = unknown> {
  /** Also the executor that manages it. */
  readonly name: string;
  readonly summary: string;
  /** The folder under `worker://~/_plurnk/` that lists what is enabled. */
  readonly folder: string;
  readonly definition: GenericSchema<unknown, Definition>;
  /** Markdown: a definition's fields, what `discover` takes, and one example of `add`. */
  readonly guide: string;
  /** For a family that connects to something outside the engine: the scheme of a definition's resources. */
  schemeOf?(alias: string): string;
  /** Whether attaching a definition, as it was written, runs code from the project, which a model may have changed. */
  runsProjectCode?(definition: unknown): boolean;
  /** The project file that `discover` reads when it is given no source. */
  readonly discoversIn?: string;
  /** Definitions that are there without being added, such as skill folders. It is asked before every turn. */
  found?(): Promise<Candidate<Definition>[]>;
  /** It runs unreviewed, so it starts no process and reaches no host that the user has not agreed to. */
  discover(
    query: { query?: string; source?: string },
    isKnownHost: (host: string) => boolean,
  ): Promise<Result<Candidate<Definition>[]>>;
  /**
   * Connects. `${NAME}` in a definition is read from the host's variables, and only if it is `trusted`: written by the
   * operator or a client, not by a model. One that is not trusted is also held to the private-network guard. A 401 means
   * that authorization is required. It never throws, and no Problem holds a secret.
   */
  attach(
    alias: string,
    definition: Definition,
    context: { trusted: boolean; signal: AbortSignal },
  ): Promise<Result<Attachment>>;
}
