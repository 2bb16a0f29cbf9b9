import * as v from "valibot";
import { parseJson } from "../contracts/json.ts";
import type { Result } from "../contracts/result.ts";
import { checkDocument, Instant } from "../decisions/documents.ts";
import { Digest } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import { Key } from "../policy/signed.ts";
import { Cue } from "../rooms/peers.ts";
import { encode } from "../text/encoding.ts";
import { EXCHANGE_LIMITS } from "./baseline.ts";
import { DeclaredLimits, EntryBindings, Publication, Ref } from "./publication.ts";
import { Signature } from "./signatures.ts";

export const [REQUEST, ANSWER] = ["fenceline-peer-request.v1", "fenceline-peer-answer.v1"] as const;

export const BOUNDARY = "peer-exchange";

/** Where a node serves its publication, and takes requests. */
export const PATHS = { posture: "/federation/posture", exchange: "/federation/exchange" };

/** A turn that takes longer is answered with `working`, and asked for again, so no connection has to outlast it. */
export const HOLD_MS = 15_000;

const Line = v.pipe(v.string(), v.maxLength(1_000));

const Ask = v.variant("op", [
  /** Only compares the two nodes. It comes before each turn, so no prompt goes to a node that would be refused. */
  v.strictObject({ op: v.literal("compare"), entries: EntryBindings }),
  v.strictObject({
    op: v.literal("join"),
    entries: EntryBindings,
    name: Line,
    limits: DeclaredLimits,
    "expires-at": Instant,
  }),
  v.strictObject({ op: v.literal("speak"), entries: EntryBindings, cue: Cue, limits: DeclaredLimits }),
  v.strictObject({ op: v.literal("stop"), entries: EntryBindings }),
]);
export type Ask = v.InferOutput<typeof Ask>;

export const PeerRequest = v.strictObject({
  schema: v.literal(REQUEST),
  from: Key,
  audience: Key,
  room: Ref,
  nonce: v.pipe(v.string(), v.regex(/^[0-9A-Za-z]{22,64}$/, "22 to 64 letters and digits")),
  "issued-at": Instant,
  publication: Publication,
  ask: Ask,
  signature: Signature,
});
export type PeerRequest = v.InferOutput<typeof PeerRequest>;

const Reply = v.variant("is", [
  v.strictObject({ is: v.picklist(["agreed", "working"]) }),
  v.strictObject({ is: v.literal("spoken"), content: v.string(), charge: v.unknown() }),
  v.strictObject({
    is: v.literal("refused"),
    code: Ref,
    detail: Line,
    axis: v.optional(Line),
    retryable: v.optional(v.boolean()),
  }),
]);
export type Reply = v.InferOutput<typeof Reply>;

/** The request's digest covers its nonce, its room and both keys, so an answer fits that one request alone. */
export const PeerAnswer = v.strictObject({
  schema: v.literal(ANSWER),
  from: Key,
  "request/digest": Digest,
  publication: Publication,
  reply: Reply,
  signature: Signature,
});
export type PeerAnswer = v.InferOutput<typeof PeerAnswer>;

export const isTooLarge = (text: string): boolean =>
  text.length > EXCHANGE_LIMITS.messageBytes || encode(text).length > EXCHANGE_LIMITS.messageBytes;

export const tooLarge = (what: string): Result<never> =>
  refuse("contract/too-large", `${what} is over ${EXCHANGE_LIMITS.messageBytes} bytes.`, { boundary: BOUNDARY });

export const readMessage = <T>(schema: v.GenericSchema<unknown, T>, text: string, what: string): Result<T> =>
  isTooLarge(text) ? tooLarge(what) : checkDocument(schema, parseJson(text) ?? null, what, BOUNDARY);
