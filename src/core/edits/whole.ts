import { planChange, textContent } from "../effects/changes.ts";
import type { Context } from "../effects/context.ts";
import type { PlannedWrite } from "../effects/write.ts";
import type { Draft } from "../journal/rows.ts";
import type { Slot } from "../resources/resource.ts";
import { textResource } from "../resources/stored.ts";
import { Lines } from "../text/lines.ts";
import { mimetypeOf } from "../text/mimetypes.ts";
import { landings, receipt } from "./receipt.ts";

export const withFacts = (draft: Draft, outcome: Partial<Draft>, facts?: Record<string, unknown>): Draft => ({
  ...draft,
  ...outcome,
  facts: { ...draft.facts, ...outcome.facts, ...facts },
});

/** A slot's whole content, where there was none or a reviewer has written their own. */
export async function planWhole(
  slot: Slot,
  text: string,
  drafts: Draft[],
  context: Context,
  superseded?: true,
): Promise<PlannedWrite> {
  const planned = planChange(slot, textContent(text), context.system);
  const stored = { address: slot.address, binary: false, ...textContent(text) };
  const after = { ...textResource(slot.address, text, context, mimetypeOf(slot.address)), anchored: true, stored };
  const before = new Lines(slot.stored?.text ?? "");
  const landed = landings([{ at: 0, removed: before.text, inserted: text }], before, after.lines);
  const outcome = { ...receipt(landed, before, after, false, context), status: slot.stored ? 200 : 201 };
  const issues = await context.formats.parseIssues(after.mimetype, slot.stored ? before.text : text, text);
  const facts = {
    ...(!slot.stored && { effect: undefined, extent: undefined }),
    superseded,
    parseIssues: issues?.[1] ? `${slot.stored ? issues[0] : 0}→${issues[1]}` : undefined,
  };
  return {
    changes: [planned],
    receipts: drafts.map((draft) => withFacts(draft, outcome, facts)),
    superseded: (other) => planWhole(slot, other, drafts, context, true),
  };
}
