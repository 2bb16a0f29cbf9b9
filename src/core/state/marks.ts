import * as v from "valibot";
import type { Journal } from "../journal/journal.ts";
import { FactStream } from "../journal/stream.ts";
import type { Storage } from "../ports/storage.ts";
import type { WorkspaceState } from "./workspace.ts";

/**
 * A mark is a stream that says everything by its name, so that listing a prefix finds a few workspaces among many. It
 * is stored in the same commit as what it stands for and deleted afterwards, so one may be left over but none is missing.
 */
export const markPrefixes = {
  unfinished: "unfinished/",
  owned: (ownerDigest: string): string => `owned/${ownerDigest}/`,
};

/** Each spell of work has a name of its own, so deleting one's mark can never take the next one's. */
export const unfinishedMark = ({ id, spells }: WorkspaceState): string => `${markPrefixes.unfinished}${id}/${spells}`;

/** Call it after each fact that may have begun or ended a spell. */
export function markUnfinished(state: WorkspaceState, was: boolean, journal: Journal, storage: Storage): void {
  if (state.isUnfinished === was) return;
  const mark = unfinishedMark(state);
  if (was) journal.whenCommitted(() => void storage.delete(mark));
  else journal.record(new FactStream(mark, v.null(), () => {}), null);
}
