import * as v from "valibot";
import { CapabilityPolicy, intersection } from "../authority/policy.ts";
import { ok, type Result } from "../contracts/result.ts";
import { Label } from "../decisions/documents.ts";
import type { Binding } from "../registries/entry.ts";
import type { Charge, Limits } from "../undertakings/budget.ts";
import type { Passage } from "../undertakings/stage.ts";
import { FORMS, WANTS } from "./answers.ts";
import { instructionsFor, type Repertoire } from "./roles.ts";

/** What a node is asked to agree to before any of a room's participants speaks. */
export interface JoinRequest {
  room: string;
  name: string;
  /** The roles and overlays of that node's participants. It must have every one, exactly. */
  entries: Binding[];
  limits: Limits;
  /** Milliseconds since the epoch. */
  expiresAt: number;
}

/** What another node has agreed to in joining a room. */
export interface Joined {
  /** The digest of the declaration that the peer was admitted on. */
  declaration: string;
  /** Its node id. */
  node: string;
  /** The whole room runs under these too. */
  limits: Limits;
}

/** One turn of one participant. It names instructions and carries none: each node reads its own. */
export const Cue = v.object({
  /** Unique in the room. */
  key: v.pipe(v.string(), v.regex(/^[\w./-]{1,100}$/)),
  participant: Label,
  role: Label,
  overlays: v.array(Label),
  /** A `loop` is sent only what it has not heard, so its turns must share a conversation. */
  mode: v.picklist(["call", "loop"]),
  /** It can only take away. */
  capabilities: v.optional(CapabilityPolicy),
  prompt: v.string(),
  wants: v.picklist(WANTS),
});
export type Cue = v.InferOutput<typeof Cue>;

export interface SpeakRequest extends Cue {
  room: string;
  /** What is left of the room's budget. */
  limits: Limits;
}

export interface Spoken {
  /** The passage's `content`, as it is. */
  content: string;
  charge: Charge;
}

/** Other nodes, each by the name that a room gives as a participant's `node`. A 503 leaves the room resumable. */
export interface Peers {
  /** It may be asked again for the same room. */
  join(node: string, request: JoinRequest, signal?: AbortSignal): Promise<Result<Joined>>;
  /** A key that has been answered gets the same answer, and is not paid for again. `limits` may differ by then. */
  speak(node: string, request: SpeakRequest, signal?: AbortSignal): Promise<Result<Spoken>>;
}

/** Through `worker://`, a loop could read or write to another participant behind the room's back. */
const APART: CapabilityPolicy = { deny: [{ scheme: "worker" }] };

/** The work that a cue asks for, whether the room is this node's or another's. */
export function passageFor(cue: Cue & { limits?: Limits }, repertoire: Repertoire): Result<Passage> {
  const { key, participant, mode, prompt, wants, limits } = cue;
  // A bid is kept out of the bidder's own log, so a loop that wins still begins by looking around.
  const actor = wants === "bid" ? `${participant}_bid` : participant;
  const capabilities = intersection([cue.capabilities ?? {}, APART]);
  const instructions = instructionsFor(cue, repertoire);
  if (!instructions.ok) return instructions;
  return ok({ key, actor, mode, prompt, capabilities, limits, instructions: instructions.value, output: FORMS[wants] });
}
