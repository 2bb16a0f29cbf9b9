import fc from "fast-check";
import { expect, test } from "vitest";
import { system } from "../../src/adapters/system/index.ts";
import { IMPACTS } from "../../src/core/contracts/impact.ts";
import { ok, unwrap } from "../../src/core/contracts/result.ts";
import { compose } from "../../src/core/decisions/compose.ts";
import { HOOKS, type Hook, isMonotonic } from "../../src/core/decisions/hooks.ts";
import { answerTo, offerOf } from "../../src/core/decisions/offer.ts";
import { tableAnswer } from "../../src/core/decisions/producers.ts";
import { isRefusal } from "../../src/core/decisions/refusals.ts";
import { compileTable } from "../../src/core/decisions/table.ts";

const RUNS = { seed: 8, numRuns: 60 };
const IDS = ["a", "b", "c", "d"];
const LIMITS = ["max-children", "max-depth", "max-turns", "max-cost-usd"];
const VERDICTS = ["allow", "defer", "deny"];
const PROVENANCE = {
  "causal/context-ref": "causal:test",
  "policy/source": "distribution-default",
  "envelope/refs": [],
} as const;

/** One of each class. */
const SOME_HOOKS: Hook[] = [
  "select-llm-model",
  "select-transform",
  "assemble-prompt",
  "weigh-bid",
  "shape-fanout",
  "admit-participant",
  "classify-effect-risk",
];

const { constantFrom: oneOf } = fc;
const some = (fields: object) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });

/** So few values that predicates often hold. */
const VALUES = {
  text: oneOf("", "a", "ab", "b", "A"),
  content: oneOf("a", "ab", "ba"),
  flag: fc.boolean(),
  whole: oneOf(1, 2, 10),
  decimal: oneOf("0.5", "0.500000", "2", "10"),
  impact: oneOf(...IMPACTS),
};

const fieldsOf = (vocabulary) =>
  some(Object.fromEntries(Object.entries(vocabulary).map(([name, type]) => [name, VALUES[type]])));

const questions = (hook: Hook) =>
  fc
    .tuple(
      fieldsOf(HOOKS[hook].context),
      VALUES.impact,
      fc.shuffledSubarray(IDS, { minLength: 1 }),
      fc.array(fieldsOf(HOOKS[hook].candidate), { minLength: 4, maxLength: 4 }),
    )
    .map(([context, impact, ids, fields]) => ({
      context: HOOKS[hook].class === "raise-risk" ? { class: impact, ...context } : context,
      candidates: ids.map((id, index) => ({ ...fields[index], id })),
    }));

const limits = some(Object.fromEntries(LIMITS.map((name) => [name, oneOf(1, 2, 10)])));

/** Of the right form, and often past the offer. */
function proposals(hook: Hook) {
  const kind = HOOKS[hook].class;
  const ids = fc.oneof(fc.shuffledSubarray(IDS), fc.array(oneOf(...IDS, "x"), { maxLength: 3 }));
  const fields = {
    select: fc.record({ "candidate/id": oneOf(...IDS, "x", "constructor") }),
    order: fc.record({ "candidate/ids": ids }),
    narrow: some({ limits, "candidate/ids": ids }),
    restrict: some({ verdict: oneOf(...VERDICTS), "candidate/ids": ids }),
    "raise-risk": some({ class: VALUES.impact, review: fc.boolean() }),
  }[kind.replace("-profile", "")];
  return fields.map((rest) => ({ kind, ...rest }));
}

const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  oneOf(-1, 1e308, "1e3", "-1", "Infinity", ["a", "a"], { "max-turns": -1 }),
);
const KEYS = ["kind", "candidate/id", "candidate/ids", "limits", "class", "review", "verdict", "__proto__", "toString"];

const hostile = (hook: Hook) =>
  fc.oneof(
    { weight: 4, arbitrary: proposals(hook) },
    {
      weight: 2,
      arbitrary: fc.tuple(proposals(hook), oneOf(...KEYS), junk).map(([one, key, value]) => ({ ...one, [key]: value })),
    },
    { weight: 1, arbitrary: junk },
  );

const producer = (answer, index = 0, mode = "required", priority = 0) =>
  ({ ref: `p/${index}`, backend: "table", mode, priority, package: "p", generation: 1, answer }) as const;

const saying = (outcome: unknown) => (offer) => ok(answerTo(offer, JSON.parse(JSON.stringify(outcome))));

const rank = (impact: string) => IMPACTS.indexOf(impact);

function isInside(outcome, { candidates, context }) {
  const offered = candidates.map(({ id }) => id);
  if (outcome.kind === "raise-risk")
    return rank(outcome.class) >= rank(context.class) && (outcome.review === true || !context.review);
  if (outcome.kind.startsWith("select")) return offered.includes(outcome["candidate/id"]);
  const ids = outcome["candidate/ids"];
  const keepsLimit = (name) => context[name] === undefined || Number(outcome.limits[name]) <= Number(context[name]);
  return (
    new Set(ids).size === ids.length &&
    ids.every((id) => offered.includes(id)) &&
    candidates.every(({ id, required }) => !required || ids.includes(id)) &&
    (outcome.kind !== "narrow" ||
      (LIMITS.every(keepsLimit) && Object.values(outcome.limits).every((size) => size >= 0)))
  );
}

const modes = oneOf("required", "advisory");

test.each(SOME_HOOKS)("no output of any producers of %s is admitted outside its offer", async (hook) => {
  const seen = new Set<string>();
  const outputs = fc.array(fc.tuple(hostile(hook), modes), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(questions(hook), outputs, async (question, said) => {
    const producers = said.map(([outcome, mode], index) => producer(saying(outcome), index, mode));
    const { decision } = await compose(offerOf(hook, question, PROVENANCE, system), producers, system);
    if (!decision.ok) expect(isRefusal(decision.problem)).toBe(true);
    else if (decision.value) expect(isInside(decision.value.outcome, question)).toBe(true);
    seen.add(decision.ok ? decision.value?.outcome.kind : decision.problem.code);
  });
  await fc.assert(property, { ...RUNS, numRuns: 200 });
  expect([...seen]).toEqual(
    expect.arrayContaining([HOOKS[hook].class, "decision/not-contained", "producer/output-malformed"]),
  );
});

test.each(SOME_HOOKS)("the order and priority of the producers of %s never change a fold", async (hook) => {
  let folds = 0;
  const outputs = fc.array(fc.tuple(proposals(hook), oneOf("advisory", "advisory", "required"), fc.integer()), {
    minLength: 2,
    maxLength: 4,
  });
  const property = fc.asyncProperty(questions(hook), outputs, async (question, said) => {
    const offer = offerOf(hook, question, PROVENANCE, system);
    const fold = async (list: typeof said, sign: number) => {
      const producers = list.map(([outcome, mode, priority], index) =>
        producer(saying(outcome), index, mode, sign * priority),
      );
      const { status, decision, contributions } = await compose(offer, producers, system);
      if (contributions.filter(({ outcome }) => outcome).length > 1 && decision.ok === isMonotonic(hook)) folds++;
      return [status, decision.ok && decision.value?.outcome];
    };
    const first = await fold(said, 1);
    expect([await fold(said, -1), await fold(said.toReversed(), 0)]).toEqual([first, first]);
  });
  await fc.assert(property, { ...RUNS, numRuns: 120 });
  expect(folds).toBeGreaterThan(0);
});

const vocabulary = (hook: Hook) =>
  ["context", "candidate"].flatMap((part) =>
    Object.entries(HOOKS[hook][part]).map(([name, type]) => [`${part}/${name}`, type]),
  );

const isNumeric = (type) => ["whole", "decimal", "impact"].includes(type);

function tables(hook: Hook) {
  const predicate = oneOf(...vocabulary(hook)).chain(([field, type]) => {
    const more = isNumeric(type)
      ? ["lt", "lte", "gt", "gte"]
      : type === "flag"
        ? []
        : ["starts-with", "ends-with", "contains"];
    return fc.oneof(
      fc.record({ field: oneOf(field), op: oneOf("eq", "ne", ...more), value: VALUES[type] }),
      fc.record({ field: oneOf(field), op: oneOf("in", "not-in"), value: fc.array(VALUES[type], { maxLength: 2 }) }),
    );
  });
  const action = (kind: string, fields = some({})) => fields.map((rest) => ({ kind, ...rest }));
  const ordered = oneOf(
    ...vocabulary(hook)
      .filter(([field, type]) => field.startsWith("candidate/") && isNumeric(type))
      .map(([field]) => field),
  );
  const by = fc.record({ field: oneOf("candidate/id"), values: fc.shuffledSubarray(IDS) });
  const prefer = action(
    "prefer-candidate",
    some({ "candidate/id": oneOf(...IDS), lowest: ordered, highest: ordered, by }),
  );
  const drop = action("drop-candidate");
  const actions = {
    select: [prefer],
    order: [prefer, drop],
    narrow: [action("narrow", fc.record({ limits })), drop],
    restrict: [action("restrict", fc.record({ verdict: oneOf(...VERDICTS) })), drop],
    "raise-risk": [action("raise-risk", some({ class: VALUES.impact, review: oneOf(true) }))],
  }[HOOKS[hook].class.replace("-profile", "")];
  const decision = fc.oneof(...actions, ...actions, action("defer-to-host"));
  const rules = fc.array(fc.record({ "when/all": fc.array(predicate, { maxLength: 2 }), decision }), { maxLength: 5 });
  return fc.record({
    schema: oneOf("nse-policy-table.v1"),
    "hook/id": oneOf(hook),
    rules,
    "default/decision": decision,
  });
}

/** What a table means, with nothing compiled. Undefined leaves the matter to the engine. */
function naive(hook: Hook, table, { context, candidates }) {
  const kind = HOOKS[hook].class;
  const typeOf = (field) => Object.fromEntries(vocabulary(hook))[field];
  const plainly = (field, value) => ({ impact: rank, decimal: Number })[typeOf(field)]?.(value) ?? value;
  const read = (field, candidate) => (field.startsWith("context/") ? context : candidate)[field.split("/")[1]];
  function holds({ field, op, value }, candidate) {
    if (read(field, candidate) === undefined) return false;
    const a = plainly(field, read(field, candidate));
    if (Array.isArray(value)) return value.some((one) => plainly(field, one) === a) === (op === "in");
    const b = plainly(field, value);
    if (op.endsWith("with") || op === "contains")
      return new RegExp(`${op === "starts-with" ? "^" : ""}${b}${op === "ends-with" ? "$" : ""}`).test(a);
    return { eq: a === b, ne: a !== b, lt: a < b, lte: a <= b, gt: a > b, gte: a >= b }[op];
  }
  const matching = (rules) =>
    rules
      .map(({ "when/all": all = [], decision }) => ({
        ...decision,
        hit: candidates.filter(
          (one) => all.every((test) => holds(test, one)) && (decision["candidate/id"] ?? one.id) === one.id,
        ),
      }))
      .filter(({ hit }) => hit.length > 0);
  const matched =
    matching(table.rules).length > 0 ? matching(table.rules) : matching([{ decision: table["default/decision"] }]);
  const applied = (isMonotonic(hook) ? matched : matched.slice(0, 1)).filter((rule) => rule.kind !== "defer-to-host");
  if (applied.length === 0) return undefined;

  const ids = (list) => list.map(({ id }) => id);
  const kept = ids(
    candidates.filter((one) => !applied.some((rule) => rule.kind === "drop-candidate" && rule.hit.includes(one))),
  );
  if (kind === "raise-risk") {
    const top = Math.max(rank(context.class), ...applied.map((rule) => rank(rule.class)));
    return {
      kind,
      class: IMPACTS[top],
      review: Boolean(context.review || applied.some((rule) => rule.review || !rule.class)),
    };
  }
  if (kind === "restrict") {
    const strictest = Math.max(0, ...applied.map(({ verdict }) => VERDICTS.indexOf(verdict)));
    return { kind, verdict: VERDICTS[strictest], "candidate/ids": kept };
  }
  if (kind === "narrow") {
    const least = (name) =>
      Math.min(context[name] ?? Infinity, ...applied.map((rule) => rule.limits?.[name] ?? Infinity));
    return { kind, limits: LIMITS.map(least), "candidate/ids": kept };
  }
  const [{ kind: action, hit, by, lowest, highest }] = applied;
  if (action === "drop-candidate") return { kind, "candidate/ids": kept };
  const LAST = 1e9;
  const size = (field, one, sign) =>
    field && read(field, one) !== undefined ? sign * plainly(field, read(field, one)) : LAST;
  const key = (one) => [
    by?.values.includes(one.id) ? by.values.indexOf(one.id) : LAST,
    size(lowest, one, 1),
    size(highest, one, -1),
  ];
  const best = hit.toSorted(
    (a, b) =>
      key(a)
        .map((part, index) => part - key(b)[index])
        .find(Boolean) ?? 0,
  );
  if (kind !== "order") return { kind, "candidate/id": best[0].id };
  return { kind, "candidate/ids": [...new Set([...ids(best), ...ids(candidates)])] };
}

test.each(SOME_HOOKS)("tables for %s agree with a naive evaluator", async (hook) => {
  const property = fc.asyncProperty(
    tables(hook),
    fc.array(questions(hook), { minLength: 3, maxLength: 3 }),
    async (table, asked) => {
      const answer = tableAnswer(unwrap(compileTable(table, "The table", "test")));
      for (const question of asked) {
        const { decision } = await compose(offerOf(hook, question, PROVENANCE, system), [producer(answer)], system);
        const expected = naive(hook, table, question);
        const dropsRequired = expected?.kind === "order" && !isInside(expected, question);
        const outcome = decision.ok ? decision.value?.outcome : decision.problem.code;
        const sizes = outcome?.limits && {
          ...outcome,
          limits: LIMITS.map((name) => Number(outcome.limits[name] ?? Infinity)),
        };
        expect(sizes ?? outcome).toEqual(dropsRequired ? "decision/not-contained" : expected);
      }
    },
  );
  await fc.assert(property, RUNS);
});
