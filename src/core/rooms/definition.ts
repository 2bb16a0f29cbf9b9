import * as v from "valibot";
import { ok, type Result } from "../contracts/result.ts";
import { checkDocument, header, Label } from "../decisions/documents.ts";
import { Whole } from "../decisions/outcomes.ts";
import { refuse } from "../decisions/refusals.ts";
import { CapabilityIds, selectorsOf } from "../policy/declarations/capabilities.ts";
import { StatedBudget } from "../undertakings/budget.ts";
import { CHAIR } from "./roles.ts";

export const ROOM = "corpus-reasoning-room-policy.v1";

export const LOAD = "room-load";

const HOUR = 3_600_000;

const between = (least: number, most: number) =>
  v.pipe(Whole, v.minValue(least, `from ${least} to ${most}`), v.maxValue(most, `from ${least} to ${most}`));

/** It becomes part of a conversation's name. */
const Name = v.pipe(v.string(), v.regex(/^[a-z][a-z0-9-]{0,23}$/, "up to 24 lowercase letters, digits and -"), Label);

const Text = v.pipe(v.string(), v.nonEmpty("some text"), v.maxLength(256));

const Participant = v.pipe(
  v.strictObject({
    /** Default: its role. */
    "participant/id": v.optional(Name),
    role: Label,
    overlays: v.optional(v.pipe(v.array(Label), v.maxLength(8)), []),
    model: v.optional(Text),
    mode: v.optional(v.picklist(["call", "loop"]), "call"),
    /** A loop with neither these nor a grant can only read. */
    capabilities: v.optional(CapabilityIds),
    grant: v.optional(Text),
    /** The peer that it speaks from. */
    node: v.optional(Text),
  }),
  v.transform((given) => ({ ...given, "participant/id": given["participant/id"] ?? given.role })),
);
export type Participant = v.InferOutput<typeof Participant>;

const Definition = v.strictObject({
  ...header(ROOM),
  "room/id": Label,
  about: v.optional(v.pipe(v.string(), v.maxLength(2_000))),
  participants: v.pipe(v.array(Participant), v.maxLength(16)),
  /** Those who have this role bid for it, and only the winner speaks. */
  "bids/role": v.optional(Label),
  "rounds/max": v.optional(between(1, 64), 3),
  "expires-after-ms": v.optional(between(1, 30 * 24 * HOUR), 24 * HOUR),
  budget: v.optional(StatedBudget, {}),
});
export type Definition = v.InferOutput<typeof Definition>;

/** A room as it is written. */
export type RoomDefinition = v.InferInput<typeof Definition>;

export const idOf = (participant: Participant): string => participant["participant/id"];

/** What the room hooks are told of a participant. */
export const candidateOf = ({ "participant/id": id, role, node }: Participant) => ({
  id,
  role,
  location: node === undefined ? "local" : "remote",
  node,
});

type Fault = [key: string, detail: string];

function* faultsOfOne(participant: Participant, earlier: readonly Participant[]): Generator<Fault> {
  const { role, mode, capabilities = [], node } = participant;
  if (role === CHAIR && earlier.some((other) => other.role === CHAIR)) yield ["role", "makes a second chair"];
  if (!v.is(Name, idOf(participant))) yield ["participant/id", "is needed, as the role is no fit name"];
  if (earlier.some((other) => idOf(other) === idOf(participant)))
    yield ["participant/id", "must be given, and differ from every other"];
  for (const key of ["model", "grant"] as const)
    if (node !== undefined && participant[key] !== undefined) yield [key, "is for the peer to choose"];
  if (mode === "call" && capabilities.length > 0) yield ["capabilities", 'need "mode": "loop", as a call has no tools'];
  const stranger = capabilities.findIndex((id) => selectorsOf([id]).length === 0);
  if (stranger >= 0) yield [`capabilities.${stranger}`, "must be a capability of operations, such as access:observe"];
}

function* faultsOf({ participants, "bids/role": contested }: Definition): Generator<Fault> {
  for (const [at, participant] of participants.entries())
    for (const [key, detail] of faultsOfOne(participant, participants.slice(0, at)))
      yield [`participants.${at}.${key}`, detail];
  const roles = participants.map(({ role }) => role);
  if (!roles.includes(CHAIR) || roles.length < 2) yield ["participants", "must be a chair and at least one other"];
  if (contested !== undefined && (contested === CHAIR || !roles.includes(contested)))
    yield ["bids/role", "must be some participant's role, and not the chair's"];
}

/** Checks all that can be known of a room on any node. A refusal says where it is wrong. */
export function loadRoom(document: unknown, what = "The room"): Result<Definition> {
  const room = checkDocument(Definition, document, what, LOAD);
  if (!room.ok) return room;
  const [[axis, detail] = []] = faultsOf(room.value);
  return axis ? refuse("contract/invalid", `${what}: ${axis} ${detail}.`, { boundary: LOAD, axis }) : ok(room.value);
}
