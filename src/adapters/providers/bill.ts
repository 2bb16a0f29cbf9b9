import type { Cost } from "../../core/contracts/accounting.ts";
import type { Exchange, Prices } from "../../core/ports/provider.ts";
import type { Reading } from "./attempt.ts";
import { known } from "./fields.ts";
import { estimate } from "./prices.ts";
import { normalUsage } from "./usage.ts";

interface Billed {
  provider: string;
  model: string;
  /** The provider's id in the price catalog. */
  catalog?: string;
  /** In place of the catalog's. */
  prices?: Prices;
}

/** An outcome together with what its request used and cost. */
export async function billed(
  { provider, model, catalog, prices }: Billed,
  outcome: Exchange["outcome"],
  { status, tokens, chargedUsd }: Reading,
): Promise<Exchange> {
  const usage = normalUsage(tokens);
  const cost: Cost =
    chargedUsd === undefined
      ? await estimate(catalog, model, usage, prices)
      : { kind: "charged", amount: { amount: chargedUsd, currency: "USD" }, source: provider };
  const result = outcome.kind === "reply" ? "response" : "error";
  return { outcome, accounting: { provider, model, outcome: result, ...known({ status, usage }), cost } };
}
