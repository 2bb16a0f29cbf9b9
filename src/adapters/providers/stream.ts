import { createParser } from "eventsource-parser";
import { parseJson } from "../../core/contracts/json.ts";
import { textPieces } from "../net/client.ts";
import type { FetchResponse } from "../net/fetch.ts";
import type { Reading, Watch } from "./attempt.ts";
import { failure, interrupted, misaddressed } from "./failures.ts";
import { at } from "./fields.ts";
import { rejected } from "./rejections.ts";
import type { Route } from "./route.ts";
import { emptyOverflow } from "./truncation.ts";
import type { Wire } from "./wire.ts";

/** In characters, framing included: several times the longest reply that any model gives. */
const LONGEST_STREAM = 2 ** 27;

/** After the end marker, how long to wait for the response itself to end, which frees its connection for reuse. */
const LINGER_MS = 250;
/** After the model has finished, how long to wait for its usage and the end marker. */
const USAGE_WAIT_MS = 5000;

function errorIn(event: unknown, name: string | undefined): unknown {
  if (name === "error" || at(event, "object") === "error" || at(event, "error")) return event;
  return at(event, "choices", 0, "error") ?? at(event, "x_groq", "error");
}

/** Reads a successful response's server-sent events into `reading`. */
export async function readStream(
  response: FetchResponse,
  wire: Wire,
  route: Route,
  reading: Reading,
  watch: Watch,
): Promise<void> {
  const { peer } = reading;
  /** The body so far, for as long as it has held no event. */
  let unframed: string | undefined = "";

  function take(data: string, name?: string): void {
    unframed = undefined;
    const text = data.trim();
    if (reading.ended || reading.failure || name === "ping" || text === "") return;

    const event = text === "[DONE]" ? undefined : parseJson(text);
    const error = errorIn(event ?? text, name);
    if (error) reading.failure = rejected(peer, { body: error });
    else if (event !== undefined) wire.read(event, reading, route);
    else if (text === "[DONE]") reading.ended = true;
    // Skipping it could drop a line from the middle of an edit.
    else if (!reading.finish) reading.failure = interrupted(peer, "an event in the stream was not JSON");
    if (reading.ended || reading.finish) watch.heard(reading.ended ? LINGER_MS : USAGE_WAIT_MS);
  }

  /** A body with no events: a reply or an error in one piece, a web page, or nothing. */
  function takeWhole(body: string): void {
    const isJson = parseJson(body) !== undefined;
    if (isJson) take(body);
    if (reading.finish || reading.failure) return;
    if (isJson || body.startsWith("<")) reading.failure = misaddressed(peer, "something other than a model's stream");
    else if (body === "" && route.dialect.overflowsBy === "saying-nothing") reading.failure = emptyOverflow(peer);
  }

  const parser = createParser({
    onEvent: ({ data, event }) => take(data, event),
    // Some llama.cpp builds send `error:` in place of `data:`.
    onError: ({ field, value }) => field === "error" && take(value ?? "", field),
  });

  let length = 0;
  for await (const piece of textPieces(response)) {
    if (!reading.ended && !reading.finish) watch.heard();
    if (unframed !== undefined) unframed += piece;
    parser.feed(piece);
    length += piece.length;
    if (length > LONGEST_STREAM) {
      const detail = `${peer.name} sent more than ${LONGEST_STREAM / 2 ** 20} MiB for one reply.`;
      reading.failure ??= failure("fatal", 502, "reply-too-long", detail, "Set an output limit for this model.");
    }
    if (reading.failure) return;
  }
  // A last event may lack its blank line.
  parser.feed("\n\n");
  if (unframed !== undefined) takeWhole(unframed.trim());
}
