import * as v from "valibot";
import { Problem } from "../contracts/result.ts";

export const Interval = v.tuple([v.number(), v.number()]);

export const Body = v.object({
  /** Lines joined by LF. */
  text: v.string(),
  /** The numbers that its lines have where they came from. Absent: 1, 2, 3 and so on. */
  numbers: v.optional(v.array(Interval)),
  /** Five characters a line. */
  anchors: v.optional(v.string()),
});
export type Body = v.InferOutput<typeof Body>;

/** A row that has no place in the log yet. */
export const Draft = v.object({
  /** The operation or executor, or `ops`, `attempt` or `error`. */
  op: v.string(),
  status: v.number(),
  operands: v.optional(v.array(v.string())),
  pattern: v.optional(v.string()),
  /** Absent for the model. */
  origin: v.optional(v.picklist(["user", "client", "worker", "_plurnk"])),
  tags: v.optional(v.array(v.string())),
  facts: v.optional(v.record(v.string(), v.unknown())),
  problem: v.optional(Problem),
  body: v.optional(Body),
  /** The packet shows only this much of the body: so many lines, or so many characters of the first. */
  preview: v.optional(v.object({ lines: v.number(), chars: v.optional(v.number()) })),
  /** How it enters the packet, if not open: `once` and `open-once` last until the model has answered. */
  display: v.optional(v.picklist(["folded", "hidden", "once", "open-once"])),
  /** The version of a writable resource whose lines the body shows. */
  shows: v.optional(v.object({ address: v.string(), version: v.string() })),
  /** The lines of writable resources whose numbers the body gives, as a FIND's does. */
  points: v.optional(v.array(v.object({ address: v.string(), version: v.string(), lines: v.array(Interval) }))),
});
export type Draft = v.InferOutput<typeof Draft>;

/** One item of a worker's log: an operation's result, or something that arrived. */
export const Row = v.object({ loop: v.number(), turn: v.number(), sequence: v.number(), ...Draft.entries });
export type Row = v.InferOutput<typeof Row>;

export const rowPath = ({ loop, turn, sequence, op }: Row): string => `${loop}/${turn}/${sequence}/${op}`;

/** A row's `log:///` address. */
export const rowAddress = (row: Row): string => `log:///${rowPath(row)}`;

/** A row as the packet holds it: its first lines as text, and which lines of its body follow. */
export const Piece = v.object({
  /** The row's index in the log. */
  row: v.number(),
  head: v.string(),
  lines: v.array(Interval),
  chars: v.optional(v.number()),
});
export type Piece = v.InferOutput<typeof Piece>;

/** How a packet differs from the one before. It holds finished text, so any later version can rebuild the packet. */
export const PacketChange = v.object({
  system: v.optional(v.string()),
  put: v.array(Piece),
  drop: v.array(v.number()),
  tail: v.string(),
});
export type PacketChange = v.InferOutput<typeof PacketChange>;

export const Curation = v.object({
  /** `evict` takes rows out of the packet and leaves them in the log; `retire` takes them out of both. */
  action: v.picklist(["open", "fold", "trim", "retire", "evict"]),
  rows: v.array(v.object({ row: v.number(), lines: v.optional(Interval) })),
  addTags: v.optional(v.array(v.string())),
  removeTags: v.optional(v.array(v.string())),
});
export type Curation = v.InferOutput<typeof Curation>;
