import { ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import type { Charter } from "./charter.ts";
import { candidateOf, type Participant } from "./definition.ts";
import { decidedBy } from "./opening.ts";
import type { Award, BidMade } from "./record.ts";

const context = { round: 0, turn: 0 };

/** Picks one of the bids that the room can afford. By default the surest wins, and of those the cheapest. */
export async function award(
  bids: readonly [Participant, BidMade][],
  dollarsLeft: number,
  charter: Charter,
): Promise<Result<Award>> {
  const offered = bids
    .filter(([, { price }]) => price <= dollarsLeft)
    .sort(([, a], [, b]) => b.confidence - a.confidence || a.price - b.price)
    .map(([bidder, { price, confidence }]) => ({
      ...candidateOf(bidder),
      price: price.toFixed(6),
      confidence: confidence.toFixed(6),
    }));
  if (offered.length === 0)
    return refuse("room/no-bid", "No admitted participant has made a bid that the room's budget covers.", {
      boundary: "room-bids",
      recovery: "Raise maxCostUsd, or add a bidder.",
    });
  const weighed = await charter.ask("weigh-bid", { candidates: offered, context });
  if (!weighed.ok) return weighed;
  const { outcome, ruling } = weighed.value;
  const order = outcome?.["candidate/ids"] ?? offered.map(({ id }) => id);
  const ranked = order.flatMap((id) => offered.filter((bid) => bid.id === id));
  const [best] = ranked;
  if (!best) return refuse("room/no-bid", "Policy has dropped every bid.", decidedBy("weigh-bid", ruling));

  const tied = ranked.filter(({ price, confidence }) => price === best.price && confidence === best.confidence);
  const resolved = tied.length > 1 ? await charter.ask("resolve-tie", { candidates: tied, context }) : undefined;
  if (resolved?.ok === false) return resolved;
  const winner = resolved?.value.outcome?.["candidate/id"] ?? best.id;
  const tie = resolved && { among: tied.map(({ id }) => id), ruling: resolved.value.ruling };
  return ok({ is: "award", winner, order, tie, ruling, generations: charter.generations });
}
