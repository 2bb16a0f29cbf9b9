import type { ModelRequest } from "../../core/ports/provider.ts";
import type { Bytes } from "../net/fetch.ts";
import type { Reading } from "./attempt.ts";
import type { CacheMarks } from "./layout.ts";
import type { Route } from "./route.ts";

/** A protocol: how a request is written and its stream is read. */
export interface Wire {
  /** Below the base URL. */
  path: string;
  /** For every request to the server, look-ups included. */
  headers(route: Route, cacheKey?: string): Record<string, string>;
  body(route: Route, request: ModelRequest, marks: CacheMarks): Bytes[];
  /** Adds one event of the stream to `reading`. Errors are dealt with before this. */
  read(event: unknown, reading: Reading, route: Route): void;
}
