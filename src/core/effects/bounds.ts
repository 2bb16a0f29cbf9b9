import { type Problem, problem } from "../contracts/result.ts";
import type { Rules } from "../decisions/governor.ts";
import { type Axis, sizeOf } from "../settings/limits.ts";

const FLAGS: Partial<Record<Axis, string>> = { maxTurns: " (--max-turns)", maxCostUsd: " (--max-cost)" };

/** A limit as it holds for one loop. `source` is set if the operator's policy decides it. */
export interface Bound {
  name: Axis;
  /** `Infinity` if there is none. */
  size: number;
  source?: string;
}

/** The lesser of a loop's own term and what the rules allow now. */
export function boundOn(
  name: Axis,
  terms: Partial<Record<Axis, unknown>> & { shaped?: string[] },
  rules: Rules,
): Bound {
  const [own, ruled] = [sizeOf(name, terms[name]), sizeOf(name, rules.settings[name])];
  if (ruled <= own && rules.sources[name]) return { name, size: ruled, source: rules.sources[name] };
  return { name, size: Math.min(own, ruled), source: terms.shaped?.includes(name) ? "shape-fanout" : undefined };
}

/** What a Problem says of a limit, beyond that it was reached. */
export const blame = ({ name, source }: Pick<Bound, "name" | "source">): Record<string, string> =>
  source
    ? {
        code: "limit/exceeded",
        boundary: "budget",
        source,
        axis: name,
        recovery: `Only the operator can raise ${name}.`,
      }
    : { recovery: `Raise ${name}${FLAGS[name] ?? ""} and continue.` };

export const pastBound = (bound: Bound, status: number, kind: string, detail: string): Problem =>
  problem(status, kind, detail, blame(bound));
