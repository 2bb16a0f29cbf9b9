import { ok, type Result } from "../contracts/result.ts";
import type { Rules } from "../decisions/governor.ts";
import { newIdentifier } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import type { System } from "../ports/system.ts";

const LIFE_MS = 60_000;

/** All that a flow learns of a decision. `source` is the distribution's where no producer chose. */
export interface Verdict {
  source: "operator" | "distribution-default";
  model?: string;
  /** The names of the products that were kept, best first. */
  order?: string[];
}

export type Resolve = () => Promise<Result<Verdict>>;

/** The offers of one run. The flow holds only their refs, so nothing that it renders can make or widen one. */
export class Offers {
  readonly #system: System;
  readonly #open = new Map<string, { resolve: Resolve; rules: Rules; at: number }>();

  constructor(system: System) {
    this.#system = system;
  }

  make(resolve: Resolve, rules: Rules): string {
    const ref = newIdentifier("nse-offer", this.#system);
    this.#open.set(ref, { resolve, rules, at: this.#system.now() });
    return ref;
  }

  /** An offer can be taken once, within a minute, under the policy that it was made under. */
  take(ref: string | undefined, rules: Rules, boundary: string): Result<Resolve> {
    const offer = this.#open.get(ref ?? "");
    this.#open.delete(ref ?? "");
    if (!offer) return refuse("identifier/invalid", "That offer has been used, or was never made.", { boundary });
    if (Math.abs(this.#system.now() - offer.at) > LIFE_MS)
      return refuse("policy/expired", "That offer is over a minute old.", { boundary });
    return offer.rules === rules
      ? ok(offer.resolve)
      : refuse("policy/revoked", "Policy has changed since that offer was made.", { boundary });
  }
}
