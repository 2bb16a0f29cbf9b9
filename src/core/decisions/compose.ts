import { highest } from "../contracts/impact.ts";
import { type Failure, ok, type Result } from "../contracts/result.ts";
import type { System } from "../ports/system.ts";
import { fixed } from "./bounds.ts";
import { type EvidenceItem, readEvidence, withEvidence } from "./evidence.ts";
import { type Hook, isMonotonic } from "./hooks.ts";
import { answerTo, type Offer } from "./offer.ts";
import { lowest, type Outcome, VERDICTS } from "./outcomes.ts";
import type { Producer } from "./producers.ts";
import { codeOf, type RefusalCode } from "./refusals.ts";
import { type Admitted, refuseOffer, validate } from "./validate.ts";

/** What one producer did. With neither `outcome` nor `code`, it left the matter to others. */
export interface Contribution extends Pick<Producer, "ref" | "backend" | "mode" | "package" | "generation"> {
  /** How long it took to answer. */
  ms: number;
  outcome?: Outcome;
  code?: RefusalCode;
}

export interface Composition<H extends Hook> {
  /** With its evidence. */
  offer: Offer<H>;
  /** Only the first says that every producer had its say. */
  status: "fully-evaluated" | "partially-narrowed" | "refused";
  /** With no value, the engine's own default stands. */
  decision: Result<Admitted<H> | undefined>;
  contributions: Contribution[];
}

type Claim = Omit<Producer, "answer" | "generation">;

const costOf = ({ backend }: Claim): number => (backend === "table" ? 1 : fixed("producerMs"));

const byPrecedence = (a: Claim, b: Claim): number =>
  Number(b.mode === "required") - Number(a.mode === "required") ||
  b.priority - a.priority ||
  (a.package + a.ref < b.package + b.ref ? -1 : 1);

/** Those that there is time for. Undefined unless that includes all that are required, and all that can restrict. */
export function reserve(hook: Hook, producers: readonly Claim[]): Set<Claim> | undefined {
  const reserved = new Set<Claim>();
  let left = fixed("hookMs");
  for (const producer of producers.toSorted(byPrecedence)) {
    if (costOf(producer) <= left) {
      left -= costOf(producer);
      reserved.add(producer);
    } else if (producer.mode === "required" || isMonotonic(hook)) return undefined;
  }
  return reserved;
}

/** The meet of two decisions, or undefined where they must agree and do not. */
function meet(a: Outcome, b: Outcome): Outcome | undefined {
  if (a.kind === "raise-risk" && b.kind === a.kind)
    return { kind: a.kind, class: highest(a.class, b.class), review: a.review || b.review };
  const both = (ids: string[], others: string[]): string[] => ids.filter((id) => others.includes(id));
  if (a.kind === "narrow" && b.kind === a.kind)
    return { ...a, limits: lowest(a.limits, b.limits), "candidate/ids": both(a["candidate/ids"], b["candidate/ids"]) };
  if (a.kind === "restrict" && b.kind === a.kind) {
    const { verdict } = VERDICTS.indexOf(a.verdict) > VERDICTS.indexOf(b.verdict) ? a : b;
    return { ...a, verdict, "candidate/ids": both(a["candidate/ids"], b["candidate/ids"]) };
  }
  return JSON.stringify(a) === JSON.stringify(b) ? a : undefined;
}

/** Puts one offer to every producer, none of which sees another's answer, and folds what the validator admits. */
export async function compose<H extends Hook>(
  made: Offer<H>,
  producers: readonly Producer[],
  system: System,
): Promise<Composition<H>> {
  const contributions: Contribution[] = [];
  let offer = made;
  const end = (decision: Composition<H>["decision"]): Composition<H> => {
    const isPartial = contributions.some(({ code }) => code);
    const status = !decision.ok ? "refused" : isPartial ? "partially-narrowed" : "fully-evaluated";
    return { offer, status, decision, contributions };
  };
  const reserved = reserve(offer["hook/id"], producers);
  const noTime = (ref?: string): Failure =>
    refuseOffer(offer, "producer/budget-unavailable", "there is no time for all of its producers.", ref);
  if (!reserved) return end(noTime());

  /** An advisory producer that fails gives no value. */
  async function consult<T>(
    producer: Producer,
    read: (answer: unknown) => Result<T>,
    outcomeOf?: (value: T) => Outcome | undefined,
  ): Promise<Result<T | undefined>> {
    const { ref, backend, mode, package: digest, generation } = producer;
    const began = system.uptime();
    const answer = reserved?.has(producer) ? await producer.answer(offer) : noTime(ref);
    const result = answer.ok ? read(answer.value) : answer;
    const said = result.ok ? { outcome: outcomeOf?.(result.value) } : { code: codeOf(result.problem) };
    contributions.push({ ref, backend, mode, package: digest, generation, ms: system.uptime() - began, ...said });
    return result.ok || mode === "required" ? result : ok(undefined);
  }

  const inOrder = producers.toSorted(byPrecedence);
  const evidence: EvidenceItem[] = [];
  for (const producer of inOrder.filter(({ backend }) => backend === "evidence")) {
    const items = await consult(producer, (answer) => readEvidence(offer, answer, producer.ref));
    if (!items.ok) return end(items);
    evidence.push(...(items.value ?? []));
  }
  const informed = withEvidence(offer, evidence, system);
  if (!informed.ok) return end(informed);
  offer = informed.value;

  const admitted: [string, Admitted<H>][] = [];
  for (const producer of inOrder.filter(({ backend }) => backend !== "evidence")) {
    const decision = await consult(
      producer,
      (answer) => validate(offer, answer, producer.ref),
      (made) => made?.outcome,
    );
    if (!decision.ok) return end(decision);
    if (decision.value) admitted.push([producer.ref, decision.value]);
  }
  const [first, ...rest] = admitted;
  if (!first || rest.length === 0) return end(ok(first?.[1]));

  let folded: Outcome = first[1].outcome;
  for (const [ref, { outcome }] of rest) {
    const met = meet(folded, outcome);
    if (!met) return end(refuseOffer(offer, "decision/ambiguous", `it and ${first[0]} chose differently.`, ref));
    folded = met;
  }
  return end(validate(offer, answerTo(offer, folded)));
}
