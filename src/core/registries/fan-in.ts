import * as v from "valibot";
import { fail, ok, type Result } from "../contracts/result.ts";
import { Whole } from "../decisions/outcomes.ts";
import type { Domain, Entry } from "./entry.ts";

export interface Candidate {
  id: string;
  content: string;
}

/** `from` are the candidates that it was made of, best first. */
export interface Merged {
  content: string;
  from: string[];
}

const FanIn = v.strictObject({
  /** How many of the best candidates count. Default: all. */
  take: v.optional(v.pipe(Whole, v.minValue(1, "1 or more"))),
  /** What `concatenate` puts between them. Default: a blank line. */
  separator: v.optional(v.pipe(v.string(), v.maxLength(200))),
});
export type FanIn = v.InferOutput<typeof FanIn>;

type Ranked = readonly [Candidate, ...Candidate[]];

/** Candidates that say the same, but for the space around it. The largest group comes first. */
function camps(ranked: Ranked): Merged[] {
  const groups = new Map<string, Merged>();
  for (const { id, content } of ranked) {
    const group = groups.get(content.trim()) ?? { content, from: [] };
    group.from.push(id);
    groups.set(content.trim(), group);
  }
  return [...groups.values()].sort((a, b) => b.from.length - a.from.length);
}

const disagreement = (detail: string): Result<never> =>
  fail(409, "no-agreement", detail, { recovery: "Ask again, or use another fan-in strategy." });

const STRATEGIES: Record<string, (ranked: Ranked, data: FanIn) => Result<Merged>> = {
  first: ([{ id, content }]) => ok({ content, from: [id] }),
  concatenate: (ranked, { separator = "\n\n" }) =>
    ok({ content: ranked.map(({ content }) => content).join(separator), from: ranked.map(({ id }) => id) }),
  majority(ranked) {
    const [most, next] = camps(ranked);
    return most && most.from.length !== next?.from.length ? ok(most) : disagreement("The commonest answers are tied.");
  },
  unanimous(ranked) {
    const [all, other] = camps(ranked);
    return all && !other ? ok(all) : disagreement("The answers are not all the same.");
  },
};

const PREFIX = "fan-in:";

export const FAN_IN: Domain<FanIn> = {
  name: "fan-in",
  schema: FanIn,
  builtIns: Object.keys(STRATEGIES).map((ref) => ({ ref, revision: 1, implementation: PREFIX + ref, data: {} })),
  implementations: Object.keys(STRATEGIES).map((ref) => PREFIX + ref),
};

/** Makes one result of several, which are given best first. */
export function fanIn({ binding, data }: Entry<FanIn>, ranked: readonly Candidate[]): Result<Merged> {
  const strategy = STRATEGIES[binding.implementation.slice(PREFIX.length)];
  if (!strategy) throw new Error(`${binding.implementation} is not a fan-in strategy.`);
  const [best, ...rest] = ranked.slice(0, data.take);
  return best ? strategy([best, ...rest], data) : fail(422, "no-candidates", "There are no answers to choose from.");
}
