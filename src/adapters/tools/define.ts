// What a host application writes. These functions only give types; a definition is checked when an engine opens.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Effect } from "../../core/ports/executor.ts";

/** What the engine gives a host's function along with its input. */
export interface HostContext {
  /** Aborts when the call is stopped or runs out of time. */
  signal: AbortSignal;
}

type Awaitable<T> = T | Promise<T>;

interface Limited {
  /** How long one call may take; -1 is for ever. Default: one minute. */
  timeoutMs?: number;
}

interface Described extends Limited {
  /** For the model. The first line is always in view. */
  description: string;
  /** Words for a capability policy to select by, such as `web`. */
  traits?: readonly string[];
}

interface ToolTerms<Schema> extends Described {
  input: Schema;
  /** `host`, the default, is proposed first. `read` and `pure` run unasked. */
  effect?: Effect;
}

interface InProcess<Input> {
  /** A string is shown as text, and anything else as JSON. */
  run(input: Input, context: HostContext): unknown;
  worker?: undefined;
}

interface InWorker {
  /** A module whose default export is called as `run` would be, in a worker thread. */
  worker: URL | string;
  run?: undefined;
}

/** A function of the host's that a model can call. It runs in this thread, or in a worker's. */
export type Tool<Schema extends StandardSchemaV1 = StandardSchemaV1> = ToolTerms<Schema> &
  (InProcess<StandardSchemaV1.InferOutput<Schema>> | InWorker);

/** Addresses of the form `name:///path`. A path is decoded, and has no leading slash and no `..` segment. */
export interface HostScheme extends Described {
  /** A string is shown as text, and anything else as JSON. Undefined or null means that nothing is there. */
  read(path: string, context: HostContext): unknown;
  /** Every path, for a glob to select from. */
  list?(context: HostContext): Awaitable<readonly string[]>;
  /** For EDIT, once it is accepted. */
  write?(path: string, text: string, context: HostContext): unknown;
  /** For KILL, once it is accepted. */
  remove?(path: string, context: HostContext): unknown;
}

/** A kind of file that is read and searched through a text made from it. */
export interface HostFormat extends Limited {
  /** Such as `.docx` or `.json.gz`, in any case. */
  extensions: readonly string[];
  /** The type of the text, which decides whether JSONPath or XPath applies. Default: `text/plain`. */
  mimetype?: string;
  /** The same bytes must give the same text. */
  text(bytes: Uint8Array, context: HostContext): Awaitable<string>;
}

/** Infers the type of a tool's input from its schema, for the `tools` option. */
export const defineTool = <Schema extends StandardSchemaV1>(tool: Tool<Schema>): Tool<Schema> => tool;

/** Gives a scheme its type, for the `schemes` option. It is checked when the engine opens. */
export const defineScheme = (scheme: HostScheme): HostScheme => scheme;

/** Gives a format its type, for the `formats` option. It is checked when the engine opens. */
export const defineFormat = (format: HostFormat): HostFormat => format;
