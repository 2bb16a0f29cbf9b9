import * as v from "valibot";
import { done, fail, type Result } from "../contracts/result.ts";

const Operation = v.picklist(["FIND", "READ", "EDIT", "COPY", "MOVE", "SEND", "BARE", "WORK", "FORK", "KILL", "EXEC"]);
export const ACCESSES = ["observe", "mutate", "execute", "interact", "control"] as const;
const Access = v.picklist(ACCESSES);
const Name = v.pipe(v.string(), v.nonEmpty());

export const Selector = v.pipe(
  v.strictObject({
    operation: v.optional(Operation),
    access: v.optional(Access),
    scheme: v.optional(Name),
    runtime: v.optional(Name),
    tool: v.optional(Name),
    traits: v.optional(v.pipe(v.array(Name), v.nonEmpty())),
  }),
  v.check((selector) => Object.values(selector).some(Boolean), "a selector with at least one field"),
);
export type Selector = v.InferOutput<typeof Selector>;

/** It can only take away. `deny` wins; with `only`, one of its selectors must match, so `only: []` allows nothing. */
export const CapabilityPolicy = v.strictObject({
  only: v.optional(v.array(Selector)),
  deny: v.optional(v.array(Selector)),
});
export type CapabilityPolicy = v.InferOutput<typeof CapabilityPolicy>;

/** One thing that an operation needs to be allowed. */
export interface Demand extends Selector {
  operation: v.InferOutput<typeof Operation>;
  access: v.InferOutput<typeof Access>;
  /** It goes through a connector. */
  remote?: true;
  /** The executor whose running command it is input to. */
  feeds?: string;
}

export interface Layer extends CapabilityPolicy {
  /** An operator's guard says which anchor it stands at. */
  boundary?: string;
  /** An operator's choice of registry entries is not made of selectors, so it brings its own `check`. */
  entries?: { only?: readonly string[]; deny?: readonly string[] };
  check?(demand: Demand): Result<void>;
}

const LAYERS = ["service", "workspace", "workerBound", "worker", "loop"] as const;

/** The policies over one loop. A demand must pass every one. Any beyond these five are the operator's, by source. */
export type Authority = Record<(typeof LAYERS)[number], CapabilityPolicy>;

/** Denies every write and every executor, as `--read-only` does. */
export const READ_ONLY: CapabilityPolicy = { deny: [{ access: "mutate" }, { access: "execute" }] };

const FIELDS = ["operation", "access", "scheme", "runtime", "tool"] as const;

/** Also true of a narrower selector: whatever that one matches, this one does. */
const matches = (selector: Selector, demand: Selector): boolean =>
  FIELDS.every((field) => selector[field] === undefined || selector[field] === demand[field]) &&
  (selector.traits ?? []).every((trait) => demand.traits?.includes(trait));

const permits = ({ only, deny = [] }: CapabilityPolicy, demand: Demand): boolean =>
  !deny.some((selector) => matches(selector, demand)) && (only?.some((selector) => matches(selector, demand)) ?? true);

/** The one way in. What a model is taught is decided here too, so it is never shown what it would be refused. */
export function admit(authority: Authority, ...demands: Demand[]): Result<void> {
  for (const demand of demands) {
    for (const { check } of Object.values<Layer>(authority)) {
      const checked = check?.(demand);
      if (checked?.ok === false) return checked;
    }
    const [layer, refusing] = Object.entries<Layer>(authority).find(([, policy]) => !permits(policy, demand)) ?? [];
    const subject = [demand.runtime ?? demand.operation, demand.tool, demand.scheme && `on ${demand.scheme}`]
      .filter(Boolean)
      .join(" ");
    if (!layer) continue;
    const isOperators = !LAYERS.some((name) => name === layer);
    const policy = isOperators ? `operator's policy (${layer})` : `${layer} policy`;
    return fail(403, "capability-denied", `The ${policy} does not allow ${subject} (${demand.access}).`, {
      capability: demand,
      layer,
      ...(isOperators && {
        code: "guard/denied",
        boundary: refusing?.boundary ?? "capability-use",
        source: layer,
        axis: demand.access,
      }),
    });
  }
  return done;
}

/** The same authority with only the operator's layers in force. */
export const operatorsPart = (authority: Authority): Authority => ({
  ...authority,
  ...Object.fromEntries(LAYERS.map((name) => [name, {}])),
});

/** The selector for what both match, if anything can. */
function both(a: Selector, b: Selector): Selector[] {
  if (FIELDS.some((field) => a[field] && b[field] && a[field] !== b[field])) return [];
  const traits = [...new Set([...(a.traits ?? []), ...(b.traits ?? [])])];
  const fields = FIELDS.flatMap((field) => ((a[field] ?? b[field]) ? [[field, a[field] ?? b[field]]] : []));
  return [{ ...Object.fromEntries(fields), ...(traits.length > 0 && { traits }) }];
}

/** Drops selectors that another covers, so that generations of delegation do not multiply them. */
const widest = (selectors: readonly Selector[]): Selector[] =>
  selectors.filter(
    (selector, index) =>
      !selectors.some((other, at) => matches(other, selector) && (at < index || !matches(selector, other))),
  );

/** One policy that allows exactly what all of these do. */
export function intersection(policies: readonly CapabilityPolicy[]): CapabilityPolicy {
  const deny = widest(policies.flatMap((policy) => policy.deny ?? []));
  const [first, ...rest] = policies.flatMap(({ only }) => (only ? [only] : []));
  const only =
    first && rest.reduce((kept, next) => widest(kept.flatMap((a) => next.flatMap((b) => both(a, b)))), first);
  return { ...(only && { only }), ...(deny.length > 0 && { deny }) };
}

/** Whether `inner` allows nothing that `outer` refuses. It compares selectors one by one, so it can err towards no. */
export function isNoWider(inner: CapabilityPolicy, outer: CapabilityPolicy): boolean {
  const covers = (wide: Selector[], narrow: Selector[]): boolean =>
    narrow.every((selector) => wide.some((other) => matches(other, selector)));
  const keepsOnly = !outer.only || (inner.only !== undefined && covers(outer.only, inner.only));
  return keepsOnly && covers(inner.deny ?? [], outer.deny ?? []);
}
