import type { EngineOptions, RoomDefinition, RoomEntry, UndertakingOptions } from "fenceline";
import type { SeenPacket } from "fenceline/testing";
import { resumeRoom, startRoom } from "../../src/core/engine/rooms.ts";
import { Workspace } from "../../src/core/workspace/workspace.ts";
import { stage } from "../policy/stage.ts";
import { answer } from "../support/harness.ts";
import { rule, table } from "../support/policy.ts";

type Participant = RoomDefinition["participants"][number];

export const roomOf = (participants: (string | Participant)[], more: object = {}): RoomDefinition => ({
  schema: "corpus-reasoning-room-policy.v1",
  "room/id": "test",
  participants: participants.map((one) => (typeof one === "string" ? { role: one } : one)),
  ...more,
});

export const TRIO = roomOf(["implementer", "reviewer", "chair"]);

export const bidders = (...ids: string[]) =>
  roomOf([...ids.map((id) => ({ "participant/id": id, role: "implementer" })), "chair"], {
    "bids/role": "implementer",
  });

export const verdict = (accept: number | null, say = "So ruled.") => JSON.stringify({ say, accept });

export const byRole = (...values: string[]) => ({
  "order.json": table("select-turn-order", rule({ kind: "prefer-candidate", by: { field: "candidate/role", values } })),
});

/** Whose turn a prompt calls, and which. A bid is turn 0. */
export function cueIn(prompt: string) {
  const [, speaker, turn = 0] =
    [...prompt.matchAll(/You speak as "([a-z-]+)"\. (?:This is the room's turn (\d+)|Do not)/g)].at(-1) ?? [];
  return { speaker, turn: Number(turn) };
}

/** Everyone bids the same and says their own name and turn. The chair accepts the first turn that it may. */
export function usual(prompt: string) {
  const { speaker, turn } = cueIn(prompt);
  if (turn === 0) return JSON.stringify({ price: 1, confidence: 0.5 });
  const first = /may accept: (\d+)/.exec(prompt)?.[1];
  return speaker === "chair" ? verdict(first ? Number(first) : null) : `${speaker} says ${turn}`;
}

/** Gives what a participant says, or undefined for the usual. */
type Lines = (cue: ReturnType<typeof cueIn>, packet: SeenPacket) => unknown;

/** A script that plays every part. A loop's words become its answer, unless they are operations. */
export const playing = (lines?: Lines) => async (packet: SeenPacket) => {
  const said = ((await lines?.(cueIn(packet.user), packet)) ?? usual(packet.user)) as string;
  return packet.worker && typeof said === "string" && !said.startsWith("```") ? answer(said) : said;
};

/** An engine with an operator, and that script for its model. */
export async function cast(lines?: Lines, options: EngineOptions = {}) {
  const setup = await stage(playing(lines), options);
  const { engine, workspace, model } = setup;
  const hold = async (room: RoomDefinition | string = TRIO, more?: UndertakingOptions) =>
    (await engine.room(workspace, room, "Which way?", more)).result;
  const asked = () => model.packets.map(({ user }) => cueIn(user).speaker);
  const entries = async <K extends RoomEntry["is"]>(kind: K) =>
    ((await engine.undertakings(workspace)).at(-1)?.entries ?? [])
      .map(({ value }) => value as RoomEntry)
      .filter((entry): entry is Extract<RoomEntry, { is: K }> => entry.is === kind);
  const governance = Workspace.handleOf(workspace).services.governor as Parameters<typeof resumeRoom>[3];
  /** The same engine, with these peers in place of its own. */
  const among = (peers: Parameters<typeof resumeRoom>[4]) => ({
    hold: async (room: RoomDefinition, question = "Which way?") =>
      (await startRoom(workspace, room, question, { id: "r" }, governance, peers)).result,
    resume: async () => (await resumeRoom(workspace, "r", {}, governance, peers)).result,
  });
  return { ...setup, hold, asked, entries, among };
}
