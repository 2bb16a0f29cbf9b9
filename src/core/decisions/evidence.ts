import * as v from "valibot";
import { ok, type Result } from "../contracts/result.ts";
import type { System } from "../ports/system.ts";
import { fixed } from "./bounds.ts";
import { header } from "./documents.ts";
import type { Hook } from "./hooks.ts";
import { type Fields, type Offer, seal } from "./offer.ts";
import { Decimal } from "./outcomes.ts";
import { mismatch, refuseOffer } from "./validate.ts";

const Item = v.strictObject({
  /** Without it, the item is about the offer as a whole. */
  "candidate/id": v.optional(v.string()),
  score: v.optional(Decimal),
  label: v.optional(v.pipe(v.string(), v.regex(/^[\w ./:-]{1,64}$/))),
  flag: v.optional(v.boolean()),
});
export type EvidenceItem = v.InferOutput<typeof Item>;

const Evidence = v.strictObject({
  ...header("nse-middleware-evidence.v1"),
  "invocation/id": v.string(),
  "offer/digest": v.string(),
  items: v.pipe(v.array(Item), v.maxLength(fixed("evidenceItems"))),
});

/** The fields that items add, by candidate. `source` is named if they contradict each other. */
function gather(
  offer: Offer,
  items: readonly EvidenceItem[],
  source?: string,
): Result<Map<string | undefined, Fields>> {
  const added = new Map<string | undefined, Fields>();
  for (const { "candidate/id": id, ...values } of items) {
    for (const [name, value] of Object.entries(values)) {
      const field = `evidence-${name}`;
      if ((added.get(id)?.[field] ?? value) !== value)
        return refuseOffer(offer, "decision/ambiguous", "its evidence contradicts itself.", source, field);
      added.set(id, { ...added.get(id), [field]: value });
    }
  }
  return ok(added);
}

/** What a process says about an offer. It is never a decision. */
export function readEvidence(offer: Offer, answer: unknown, source: string): Result<EvidenceItem[]> {
  const evidence = v.safeParse(Evidence, answer, { abortEarly: true });
  if (!evidence.success) return refuseOffer(offer, "producer/output-malformed", "its answer is not evidence.", source);
  const misdirected = mismatch(offer, evidence.output, source);
  if (misdirected) return misdirected;
  const { items } = evidence.output;
  const offered = new Set(offer.candidates.map(({ id }) => id));
  if (items.some(({ "candidate/id": id }) => id !== undefined && !offered.has(id)))
    return refuseOffer(offer, "decision/not-contained", "its evidence is about no candidate.", source, "candidate/id");
  const consistent = gather(offer, items, source);
  return consistent.ok ? ok(items) : consistent;
}

/** The offer with its evidence, under a new digest. Processes that contradict each other are refused. */
export function withEvidence<H extends Hook>(
  offer: Offer<H>,
  items: readonly EvidenceItem[],
  system: System,
): Result<Offer<H>> {
  if (items.length === 0) return ok(offer);
  const added = gather(offer, items);
  if (!added.ok) return added;
  const candidates = offer.candidates.map((candidate) => ({ ...candidate, ...added.value.get(candidate.id) }));
  return ok(seal({ ...offer, candidates, context: { ...offer.context, ...added.value.get(undefined) } }, system));
}
