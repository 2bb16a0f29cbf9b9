import { instant } from "../../decisions/documents.ts";
import { HOOKS, type Hook } from "../../decisions/hooks.ts";
import type { Outcome } from "../../decisions/outcomes.ts";
import { plural } from "../../text/characters.ts";
import type { Recorded, RecordedRefusal } from "../audit.ts";
import type { DecisionEntry, GenerationEntry, HookEntry, ProducerEntry, Source, Verdict } from "./entries.ts";
import { written } from "./words.ts";

function outcomeWords(outcome: Outcome): string {
  switch (outcome.kind) {
    case "select":
    case "select-profile":
      return `chose ${outcome["candidate/id"]}`;
    case "order":
      return `ordered ${written(outcome["candidate/ids"])}`;
    case "narrow":
      return `limits ${written(outcome.limits)}; kept ${written(outcome["candidate/ids"])}`;
    case "restrict":
      return `${outcome.verdict}; kept ${written(outcome["candidate/ids"])}`;
    case "raise-risk":
      return `class ${outcome.class}${outcome.review ? ", for a person to review" : ""}`;
  }
}

export const verdictOf = ({ outcome, code }: Omit<Verdict, "summary">, otherwise = "the default stood"): Verdict => ({
  ...{ outcome, code },
  summary: code ? `refused (${code})` : outcome ? outcomeWords(outcome) : otherwise,
});

export function decisionEntry(fact: Recorded): DecisionEntry {
  const { offer, at, workspace, worker, contributions } = fact;
  const hook = offer["hook/id"];
  const isShown = ([name]: [string, unknown]): boolean => (HOOKS[hook].context[name] ?? "content") !== "content";
  return {
    ...{ kind: "decision", ref: offer["invocation/id"], name: offer["invocation/id"], hook, ...verdictOf(fact) },
    ...{ at: instant(at), workspace, worker, offer: offer["offer/digest"] },
    context: Object.fromEntries(Object.entries(offer.context).filter(isShown)),
    contributions: contributions.map(({ ref, mode, ms, backend, ...said }) => ({
      ...{ ref, mode, ms },
      ...verdictOf(said, backend === "evidence" ? "added evidence" : "left it to others"),
    })),
  };
}

export const producerSource = ({ ref, name }: Pick<ProducerEntry, "ref" | "name">, from?: GenerationEntry): Source => ({
  ...{ kind: "producer", ref, name },
  ...{ generation: from?.ref, signed: from?.signed },
});

/** `answering` are the generations whose producers are asked. */
export function hookEntries(
  answering: readonly GenerationEntry[],
  decisions: readonly Recorded[],
  refused: readonly RecordedRefusal[],
): HookEntry[] {
  return (Object.keys(HOOKS) as Hook[]).map((name) => {
    const { about, class: kind, context, candidate } = HOOKS[name];
    const fields = Object.entries({ context, candidate }).flatMap(([part, types]) =>
      Object.entries(types).map(([field, type]) => [`${part}/${field}`, type]),
    );
    const producers = answering.flatMap((generation) =>
      generation.producers.filter(({ hook }) => hook === name).map((one) => producerSource(one, generation)),
    );
    const asked = decisions.filter(({ offer }) => offer["hook/id"] === name);
    const ms = asked.flatMap(({ contributions }) => contributions).reduce((sum, one) => sum + one.ms, 0);
    const refusals = refused.filter(({ boundary, source }) => boundary === name || source === name).length;
    const last = asked.at(-1);
    const who = producers.length > 0 ? plural(producers.length, "producer") : "no producer, so the default stands";
    const use = `; ${plural(asked.length, "decision")} in ${Math.round(ms)} ms, ${plural(refusals, "refusal")}`;
    return {
      ...{ kind: "hook", ref: `hook:${name}`, name, summary: who + (last ? use : ""), about, class: kind, producers },
      ...{ fields: Object.fromEntries(fields), invocations: asked.length, ms, refusals },
      last: last && decisionEntry(last),
    };
  });
}
