import { ACCESSES } from "../authority/policy.ts";
import { ok, type Result } from "../contracts/result.ts";
import type { Limits } from "../decisions/outcomes.ts";
import { type Bound, boundOn, pastBound } from "../effects/bounds.ts";
import type { Context, Shape } from "../effects/context.ts";
import { plural } from "../text/characters.ts";

const AXES = {
  "max-children": "maxChildren",
  "max-depth": "maxDepth",
  "max-turns": "maxTurns",
  "max-cost-usd": "maxCostUsd",
} as const satisfies Record<keyof Limits, Bound["name"]>;

const FIELDS = Object.keys(AXES) as (keyof Limits)[];

/**
 * Whether the loop may start one more child, and the limits that it and all below it would have. To set a finished
 * worker going again is to start it.
 */
export async function shapeFanOut(
  operation: string,
  context: Context,
  revived?: { name: string; depth: number },
): Promise<Result<Shape>> {
  const { loop, rules, team } = context;
  const others = loop.children.filter((name) => name !== revived?.name).length;
  const offered = (field: keyof Limits): Bound => boundOn(AXES[field], loop.terms, rules);
  const decision = await context.decide("shape-fanout", () => {
    const bounded = FIELDS.filter((field) => offered(field).size !== Infinity);
    const sizes = bounded.map((field) => [field, offered(field).size] as const);
    const limits = sizes.map(([field, size]) => [field, field === "max-cost-usd" ? size.toFixed(6) : size]);
    return {
      candidates: ACCESSES.map((access) => ({ id: `access:${access}` })),
      context: {
        purpose: team.purpose,
        depth: team.depth,
        operation,
        children: others,
        ...Object.fromEntries(limits),
      },
    };
  });
  if (!decision.ok) return decision;

  const { limits = {}, "candidate/ids": kept } = decision.value?.outcome ?? {};
  const narrowed = FIELDS.filter((field) => Number(limits[field] ?? Infinity) < offered(field).size);
  const bound = (field: keyof Limits): Bound =>
    narrowed.includes(field)
      ? { name: AXES[field], size: Number(limits[field]), source: "shape-fanout" }
      : offered(field);
  const [children, depth] = [bound("max-children"), bound("max-depth")];
  const refuse = (reached: Bound, detail: string): Result<never> => ({
    ok: false,
    problem: { ...pastBound(reached, 429, "fan-out-limit", detail), recovery: "Do the rest of the work yourself." },
  });
  if (others >= children.size) return refuse(children, `A task may start ${plural(children.size, "worker")}.`);
  if ((revived?.depth ?? team.depth + 1) > depth.size)
    return refuse(depth, `Workers may go ${plural(depth.size, "level")} deep.`);

  const denied = ACCESSES.filter((access) => kept && !kept.includes(`access:${access}`));
  return ok({
    limits: Object.fromEntries(narrowed.map((field) => [AXES[field], limits[field]])),
    capabilities: { deny: denied.map((access) => ({ access })) },
  });
}
