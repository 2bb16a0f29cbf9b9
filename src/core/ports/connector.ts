import type { Result } from "../contracts/result.ts";
import type { Launcher } from "./executor.ts";

/** An operation on a remote address, as it was written. */
export interface RemoteRequest {
  /** READ also serves FIND, and COPY from it. */
  op: "READ" | "SEND" | "EDIT" | "KILL";
  /** As written, less its `#channel`. */
  url: string;
  body: string;
  options: Record<string, unknown>;
}

/** What the engine gives a remote request while it runs. */
export interface RemoteIo {
  signal: AbortSignal;
  /** Whether the user has agreed to requests to this `host` or `host:port`. A redirect is followed only to one. */
  isKnownHost(host: string): boolean;
}

/** A finished answer. An error status is a failure instead, with the start of the body in its detail. */
export interface Page {
  status: number;
  /** The default channel comes first. */
  channels: Record<string, { mimetype: string; text: string }>;
}

/** A remote request that has been checked, and can be reviewed before it is made. */
export interface PreparedRequest {
  /** For a read: the host that it would reach, if the first request to a host should be agreed to. */
  host?: string;
  /** Exactly what will be sent, for whoever decides on it. Everything but a read is proposed. */
  description: string;
  /** Never throws. What stays open, such as an event stream, a socket or a task, is given as a launcher. */
  perform(io: RemoteIo): Promise<Result<Page | Launcher>>;
}

/** Addresses whose resources live outside the engine. */
export interface Connector {
  /** Lower case. The first is the one that is taught. */
  readonly schemes: readonly string[];
  /** Where several connectors share a scheme: the one authority, as in `a2a://name`, that this one answers for. */
  readonly authority?: string;
  readonly traits?: readonly string[];
  /** The executor whose server this reaches, so that a policy on that one covers both. */
  readonly runtime?: string;
  /** An address is one connection: while a stream to it is open, later operations on it go to that stream. */
  readonly sockets?: boolean;
  /** One line for the packet's list of resources, with only what is `allowed`. Absent where a document introduces it. */
  example?(allowed: (operation: RemoteRequest["op"] | "FIND") => boolean): string;
  /** Checks a request, and does nothing yet: 400 for a bad address or option, 501 for an operation it lacks. */
  prepare(request: RemoteRequest): Result<PreparedRequest>;
  /** Every path, with no leading slash, for a glob to select from. Without it a glob sees only what has been read. */
  list?(signal: AbortSignal): Promise<Result<string[]>>;
}
