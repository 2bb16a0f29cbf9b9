import * as v from "valibot";
import { Draft } from "./rows.ts";

const Hunk = v.object({ at: v.number(), removed: v.string(), inserted: v.string() });

/** `removed` lines from `line` on gave way to `inserted` others. */
export const LineMove = v.object({ line: v.number(), removed: v.number(), inserted: v.number() });
export type LineMove = v.InferOutput<typeof LineMove>;

/** What a write does to one file or entry: enough to finish it after a crash, or to take it back. */
export const Change = v.object({
  /** A root-relative path or a `worker://` address. */
  address: v.string(),
  /** Digests of the content; null where it is absent. */
  before: v.nullable(v.string()),
  after: v.nullable(v.string()),
  /** Without hunks, each side that exists is a blob under its digest. */
  hunks: v.optional(v.array(Hunk)),
  mode: v.optional(v.number()),
  /** Set for an edit of existing text: how its lines moved between two versions, and whether EDITs did it. */
  edit: v.optional(v.object({ from: v.string(), to: v.string(), moves: v.array(LineMove), batch: v.boolean() })),
});
export type Change = v.InferOutput<typeof Change>;

/** Changes that land in order, and the rows that report them if they all do. A refusal is a write with no changes. */
export const Write = v.object({ changes: v.array(Change), receipts: v.array(Draft) });
export type Write = v.InferOutput<typeof Write>;
