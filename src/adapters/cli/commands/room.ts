import type { RoomDefinition, RoomEntry } from "../../../core/api.ts";
import type { Invocation } from "../invocation.ts";
import { paint, readable, say, visibleLine } from "../terminal.ts";
import { type Kind, resumeUndertaking, startUndertaking } from "../undertaking.ts";

const note = (text: string): void => say(paint("dim", visibleLine(text)));

function show(entry: RoomEntry): void {
  if (entry.is === "opened") note(`In the room: ${entry.seats.map(({ participant }) => participant).join(", ")}`);
  if (entry.is === "joined") note(`${entry.peer} has joined`);
  if (entry.is === "bid") note(`${entry.speaker} bids $${entry.price}, with confidence ${entry.confidence}`);
  if (entry.is === "award") note(`${entry.winner} has the task`);
  if (entry.is !== "turn") return;
  const { turn, speaker, role, node, said, accepts } = entry;
  const about = [role !== speaker && `(${role})`, node && `on ${node}`, accepts && `accepts turn ${accepts}`];
  say(paint("bold", visibleLine([`${turn}. ${speaker}`, ...about.filter(Boolean)].join(" "))));
  // Behind a bar, nothing said can pass for a heading.
  say(readable(said.trim()).replace(/^/gm, "  | "));
}

const ROOM: Kind<RoomDefinition> = {
  name: "room",
  start: (engine, ...rest) => engine.room(...rest),
  resume: (engine, ...rest) => engine.resumeRoom(...rest),
  show: ({ value }) => show(value as RoomEntry),
};

export const runRoom = (invocation: Invocation): Promise<number> => startUndertaking(ROOM, invocation);

export const resumeRoom = (invocation: Invocation): Promise<number> => resumeUndertaking(ROOM, invocation);
