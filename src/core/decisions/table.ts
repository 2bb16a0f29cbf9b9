import * as v from "valibot";
import { highest, IMPACTS } from "../contracts/impact.ts";
import { isRecord } from "../contracts/json.ts";
import { ok, type Result } from "../contracts/result.ts";
import { fixed } from "./bounds.ts";
import { checkDocument, header, Label } from "./documents.ts";
import { checkHook, HOOK_VERSION, HOOKS, type Hook, type HookClass } from "./hooks.ts";
import { Identifier } from "./identity.ts";
import { type Candidate, floorOf, type Question } from "./offer.ts";
import { DEFERRAL, Limits, lowest, VERDICTS } from "./outcomes.ts";
import { compileTest, fieldsOf, Predicate, Ranking, ranked, type Test } from "./predicates.ts";

export const TABLE = "nse-policy-table.v1";

const decision = <const K extends string, const E extends v.ObjectEntries>(kind: K, entries: E) =>
  v.strictObject({ kind: v.literal(kind), ...entries });

/** What a rule may do. Each acts on the candidates that the rule matches. */
const actionsFor = (hook: Hook) => ({
  "defer-to-host": decision("defer-to-host", {}),
  "prefer-candidate": decision("prefer-candidate", { "candidate/id": v.optional(v.string()), ...Ranking(hook) }),
  "drop-candidate": decision("drop-candidate", {}),
  narrow: decision("narrow", { limits: Limits }),
  restrict: decision("restrict", { verdict: v.picklist(VERDICTS) }),
  "raise-risk": decision("raise-risk", { class: v.optional(v.picklist(IMPACTS)), review: v.optional(v.literal(true)) }),
});
type Actions = ReturnType<typeof actionsFor>;
type Action = v.InferOutput<Actions[keyof Actions]>;

const ACTIONS: Record<HookClass, (keyof Actions)[]> = {
  select: ["prefer-candidate"],
  "select-profile": ["prefer-candidate"],
  order: ["prefer-candidate", "drop-candidate"],
  narrow: ["narrow", "drop-candidate"],
  restrict: ["restrict", "drop-candidate"],
  "raise-risk": ["raise-risk"],
};

function tableFor(hook: Hook) {
  const all = actionsFor(hook);
  const kinds = [...ACTIONS[HOOKS[hook].class], DEFERRAL.kind];
  const Decision = v.variant(
    "kind",
    kinds.map((kind) => all[kind]),
  );
  const when = v.pipe(v.array(Predicate(hook)), v.maxLength(fixed("rulePredicates")));
  return v.strictObject({
    ...header(TABLE),
    "policy/id": v.optional(Identifier("nse-policy")),
    "policy/name": v.optional(Label),
    "hook/id": v.literal(hook),
    "hook/v": v.optional(v.number()),
    rules: v.pipe(
      v.array(v.strictObject({ "when/all": v.optional(when, []), decision: Decision })),
      v.maxLength(fixed("tableRules")),
    ),
    "default/decision": v.optional(Decision, DEFERRAL),
  });
}

/** A table, ready to run. What it gives is a proposal, like any other producer's. */
export interface Table {
  hook: Hook;
  /** The fields that it looks at. */
  fields: string[];
  evaluate(question: Question): object;
}

interface Rule {
  context: Test[];
  candidate: Test[];
  action: Action;
}

interface Match {
  action: Action;
  candidates: Candidate[];
}

function compileRule(hook: Hook, predicates: Predicate[], action: Action): Rule {
  const id = action.kind === "prefer-candidate" ? action["candidate/id"] : undefined;
  const all: Predicate[] =
    id === undefined ? predicates : [...predicates, { field: "candidate/id", op: "eq", value: id }];
  const tests = (part: string): Test[] =>
    all.filter(({ field }) => field.startsWith(part)).map((predicate) => compileTest(hook, predicate));
  return { context: tests("context/"), candidate: tests("candidate/"), action };
}

function match({ context, candidate, action }: Rule, question: Question): Match | undefined {
  for (const holds of context) if (!holds(question.context)) return undefined;
  const candidates = question.candidates.filter((fields) => candidate.every((holds) => holds(fields)));
  return candidate.length > 0 && candidates.length === 0 ? undefined : { action, candidates };
}

const idsOf = (candidates: readonly Candidate[]): string[] => candidates.map(({ id }) => id);

/** For hooks where the first rule that matches decides. */
function choose(hook: Hook, { action, candidates }: Match, question: Question): object {
  const kind = HOOKS[hook].class;
  const matched = new Set(candidates);
  const others = (): Candidate[] => question.candidates.filter((one) => !matched.has(one));
  if (action.kind === "drop-candidate") return { kind, "candidate/ids": idsOf(others()) };
  if (action.kind !== "prefer-candidate") return DEFERRAL;
  const preferred = ranked(hook, candidates, action);
  return kind === "order"
    ? { kind, "candidate/ids": idsOf([...preferred, ...others()]) }
    : { kind, "candidate/id": preferred[0]?.id };
}

/** For hooks where every rule that matches applies, and the strictest wins. */
function tighten(hook: Hook, matches: Match[], { candidates, context }: Question): object {
  const kind = HOOKS[hook].class;
  const actions = matches.map(({ action }) => action);
  const all = <K extends Action["kind"]>(wanted: K) =>
    actions.filter((action): action is Extract<Action, { kind: K }> => action.kind === wanted);
  if (actions.every((action) => action.kind === DEFERRAL.kind)) return DEFERRAL;
  if (kind === "raise-risk") {
    const classes = all(kind).flatMap((action) => action.class ?? []);
    // A raise that names no class is a request for review.
    const review = context.review === true || all(kind).some((action) => action.review || !action.class);
    return { kind, class: highest(floorOf(context), ...classes), review };
  }
  const dropped = new Set(matches.flatMap((one) => (one.action.kind === "drop-candidate" ? one.candidates : [])));
  const kept = idsOf(candidates.filter((one) => !dropped.has(one)));
  if (kind === "narrow")
    return { kind, limits: lowest(context, ...all(kind).map(({ limits }) => limits)), "candidate/ids": kept };
  const verdict = VERDICTS.findLast((strictest) => all("restrict").some((action) => action.verdict === strictest));
  return { kind, verdict, "candidate/ids": kept };
}

/** Checks a table against its hook's vocabulary, and turns its predicates into functions. */
export function compileTable(document: unknown, what: string, boundary: string): Result<Table> {
  const { "hook/id": named, "hook/v": version = HOOK_VERSION } = isRecord(document) ? document : {};
  const known = checkHook(named, version, what, boundary);
  if (!known.ok) return known;
  const hook = known.value;
  const table = checkDocument(tableFor(hook), document, what, boundary);
  if (!table.ok) return table;

  const rules = table.value.rules.map((rule) => compileRule(hook, rule["when/all"], rule.decision));
  const otherwise = compileRule(hook, [], table.value["default/decision"]);
  const takesFirst = ACTIONS[HOOKS[hook].class].includes("prefer-candidate");
  return ok({
    hook,
    fields: fieldsOf(table.value.rules.flatMap((rule) => rule["when/all"])),
    evaluate(question) {
      const matches: Match[] = [];
      for (const rule of rules) {
        const found = match(rule, question);
        if (found && takesFirst) return choose(hook, found, question);
        if (found) matches.push(found);
      }
      if (matches.length > 0) return tighten(hook, matches, question);
      const last = match(otherwise, question);
      if (!last) return DEFERRAL;
      return takesFirst ? choose(hook, last, question) : tighten(hook, [last], question);
    },
  });
}
