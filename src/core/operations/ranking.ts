import { ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import type { Hit } from "../ports/search.ts";
import { weightOf } from "../text/characters.ts";

/** A page of `~` hits as the operator's policy orders it. `first` is the rank of its first. */
export async function rankHits(hits: Hit[], first: number, context: Context): Promise<Result<Hit[]>> {
  const decision = await context.decide("score-candidate", () => ({
    candidates: hits.map(({ key, length }, index) => ({
      id: String(index),
      path: key,
      rank: first + index,
      tokens: weightOf(length),
    })),
    context: { kind: "search" },
  }));
  if (!decision.ok) return decision;
  return ok(decision.value?.outcome["candidate/ids"].flatMap((id) => hits[Number(id)] ?? []) ?? hits);
}
