import { paced } from "../contracts/pace.ts";
import { planChange, textContent } from "../effects/changes.ts";
import type { Context } from "../effects/context.ts";
import type { PlannedWrite } from "../effects/write.ts";
import type { Draft } from "../journal/rows.ts";
import type { Slot } from "../resources/resource.ts";
import { storedText } from "../resources/stored.ts";
import { withoutBom } from "../text/encoding.ts";
import { Lines } from "../text/lines.ts";
import { landings, parseIssues, receipt } from "./receipt.ts";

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
  const content = textContent(text);
  const after = storedText({ address: slot.address, binary: false, ...content }, context);
  const before = new Lines(withoutBom(slot.stored?.text ?? ""));
  const landed = landings([{ at: 0, removed: before.text, inserted: after.lines.text }], before, after.lines);
  const outcome = { ...receipt(landed, before, after, false, context), status: slot.stored ? 200 : 201 };
  const facts = {
    ...(!slot.stored && { effect: undefined, extent: undefined }),
    superseded,
    parseIssues: await parseIssues(slot.stored && before, after, context),
  };
  return {
    changes: [await paced(planChange(slot, content, context.system), context.system)],
    receipts: drafts.map((draft) => withFacts(draft, outcome, facts)),
    superseded: (other) => planWhole(slot, other, drafts, context, true),
  };
}
