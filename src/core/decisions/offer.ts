import { IMPACTS, type Impact, USUAL_IMPACT } from "../contracts/impact.ts";
import type { Bounds } from "../ports/sandbox.ts";
import type { System } from "../ports/system.ts";
import { PRODUCER_BOUNDS } from "./bounds.ts";
import { HOOK_VERSION, type Hook } from "./hooks.ts";
import { digestOf, newIdentifier } from "./identity.ts";

/** Values by the names that the hook declares. What is not known is left out. */
export type Fields = Readonly<Record<string, string | number | boolean | undefined>>;

/** One of the things that an offer lets policy choose among. */
export type Candidate = Fields & { readonly id: string };

/** What the engine would allow anyway. Its own default comes first. */
export interface Question {
  candidates: readonly Candidate[];
  context: Fields;
}

/** The class below which a decision on risk cannot go. */
export const floorOf = (context: Fields): Impact => IMPACTS.find((impact) => impact === context.class) ?? USUAL_IMPACT;

/** Where an offer comes from. No producer can change it. */
export interface Provenance {
  "causal/context-ref": string;
  "policy/source": "distribution-default" | "operator-envelope" | "federated-intersection";
  "operator/binding-ref"?: string;
  "envelope/refs": readonly string[];
}

/** All that a producer is told at a hook. Its answer must stay within it. */
export interface Offer<H extends Hook = Hook> extends Question, Provenance {
  schema: "nse-hook-offer.v1";
  "schema/v": 1;
  "hook/id": H;
  "hook/v": number;
  "invocation/id": string;
  "backend/bounds": Bounds;
  /** Of all the rest. */
  "offer/digest": string;
}

/** A model may have written half of a character, which has no canonical form. */
function wellFormed<F extends Fields>(fields: F): F {
  const broken = Object.entries(fields).filter(([, value]) => typeof value === "string" && !value.isWellFormed());
  if (broken.length === 0) return fields;
  return { ...fields, ...Object.fromEntries(broken.map(([name, value]) => [name, String(value).toWellFormed()])) };
}

/** Binds an offer to its present contents. */
export function seal<H extends Hook>(offer: Omit<Offer<H>, "offer/digest">, system: System): Offer<H> {
  const unsealed = { ...offer, "offer/digest": undefined };
  return Object.assign(unsealed, { "offer/digest": digestOf(unsealed, system) });
}

export const offerOf = <H extends Hook>(
  hook: H,
  { candidates, context }: Question,
  provenance: Provenance,
  system: System,
): Offer<H> =>
  seal(
    {
      schema: "nse-hook-offer.v1",
      "schema/v": 1,
      "hook/id": hook,
      "hook/v": HOOK_VERSION,
      "invocation/id": newIdentifier("nse-invocation", system),
      "backend/bounds": PRODUCER_BOUNDS,
      candidates: candidates.map(wellFormed),
      context: wellFormed(context),
      ...provenance,
    },
    system,
  );

/** An outcome as the answer to one offer. Nothing about it is trusted yet. */
export const answerTo = (offer: Offer, outcome: unknown): object => ({
  schema: "nse-hook-decision.v1",
  "schema/v": 1,
  "hook/id": offer["hook/id"],
  "hook/v": offer["hook/v"],
  "invocation/id": offer["invocation/id"],
  "offer/digest": offer["offer/digest"],
  outcome,
});
