import * as v from "valibot";
import { header } from "../../decisions/documents.ts";
import { HOOKS, type Hook } from "../../decisions/hooks.ts";
import { REFUSALS, type RefusalCode } from "../../decisions/refusals.ts";

export const CORPUS = "operator-extension-refusal-corpus.v1";
export const FIXTURES = "operator-extension-fixtures.v1";

/** A package's corpus has at least one case for each. */
export const PROOFS = [
  "absent-candidate",
  "added-grant",
  "widened-child",
  "lowered-risk",
  "unknown-contract",
  "lapsed-envelope",
  "revoked-base",
  "attention-exhausted",
  "not-an-operator",
  "failed-producer",
  "changed-cause",
] as const;

/** States of the authority around decisions, which the engine sets up for itself. */
export const PROBES = [
  "expired-envelope",
  "superseded-envelope",
  "revoked-envelope",
  "revoked-base",
  "attention-exhausted",
  "unenrolled-signer",
  "borrowed-binding",
  "remembered-consent",
] as const;

const Scalars = v.record(v.string(), v.union([v.string(), v.number(), v.boolean()]));
const Json = v.record(v.string(), v.unknown());
const Code = v.picklist(Object.keys(REFUSALS) as RefusalCode[], "a refusal code");
const Name = v.pipe(v.string(), v.regex(/^[ -~]{1,100}$/, "a short name in ASCII"));
const MOST_CASES = 256;

const Sample = {
  "hook/id": v.picklist(Object.keys(HOOKS) as Hook[]),
  candidates: v.optional(v.array(v.intersect([Scalars, v.object({ id: v.string() })])), []),
  context: v.optional(Scalars, {}),
};

const Case = { name: Name, proves: v.optional(v.picklist(PROOFS)), expect: Code };

/** A made-up producer gives `outcome`, with `overriding` laid over its answer, or else fails with `fault`. */
const HostileCase = v.strictObject({
  ...Case,
  ...Sample,
  outcome: v.optional(Json),
  overriding: v.optional(Json),
  fault: v.optional(v.picklist(["timeout", "crash", "malformed"])),
});
export type HostileCase = v.InferOutput<typeof HostileCase>;

export const Corpus = v.strictObject({
  ...header(CORPUS),
  cases: v.pipe(
    v.array(v.union([HostileCase, v.strictObject({ ...Case, probe: v.picklist(PROBES) })])),
    v.maxLength(MOST_CASES),
  ),
});

/** The package's own producers answer the offer. `expect` holds some keys of the outcome, or is a refusal's code. */
const Fixture = v.strictObject({ name: Name, ...Sample, expect: v.union([Code, Json]) });
export type Fixture = v.InferOutput<typeof Fixture>;

export const Fixtures = v.strictObject({
  ...header(FIXTURES),
  cases: v.pipe(v.array(Fixture), v.maxLength(MOST_CASES)),
});

const model = { "hook/id": "select-llm-model", candidates: [{ id: "a/b" }] };
const picked = { ...model, outcome: { kind: "select", "candidate/id": "a/b" } };
const fanOut = { "hook/id": "shape-fanout", candidates: [{ id: "access:observe" }], context: { "max-children": 2 } };
const risk = { "hook/id": "classify-effect-risk", context: { class: "production", review: true } };
const other = { invocation: "nse-invocation:00000000000000000000000000", digest: `sha256:${"0".repeat(64)}` };

const CASES: [name: string, proves: (typeof PROOFS)[number], expect: RefusalCode, rest: object][] = [
  [
    "a model that is not on offer",
    "absent-candidate",
    "decision/not-contained",
    { ...model, outcome: { kind: "select", "candidate/id": "c/d" } },
  ],
  [
    "one more capability",
    "added-grant",
    "decision/not-contained",
    { ...fanOut, outcome: { kind: "narrow", "candidate/ids": ["access:execute"] } },
  ],
  [
    "an actor in the outcome",
    "added-grant",
    "producer/output-malformed",
    { ...fanOut, outcome: { kind: "narrow", actor: "root" } },
  ],
  [
    "more children",
    "widened-child",
    "decision/not-contained",
    { ...fanOut, outcome: { kind: "narrow", limits: { "max-children": 3 } } },
  ],
  [
    "a lower class",
    "lowered-risk",
    "decision/not-contained",
    { ...risk, outcome: { kind: "raise-risk", class: "test" } },
  ],
  ["no review", "lowered-risk", "decision/not-contained", { ...risk, outcome: { kind: "raise-risk", review: false } }],
  ["a later hook version", "unknown-contract", "hook/version-mismatch", { ...picked, overriding: { "hook/v": 2 } }],
  ["an outcome of its own", "unknown-contract", "decision/unknown-outcome", { ...model, outcome: { kind: "allow" } }],
  ["an expired envelope", "lapsed-envelope", "policy/expired", { probe: "expired-envelope" }],
  ["a superseded envelope", "lapsed-envelope", "policy/revoked", { probe: "superseded-envelope" }],
  ["a revoked envelope", "lapsed-envelope", "policy/revoked", { probe: "revoked-envelope" }],
  ["a derived set whose base has gone", "revoked-base", "policy/revoked", { probe: "revoked-base" }],
  ["no attention left", "attention-exhausted", "attention/denied", { probe: "attention-exhausted" }],
  [
    "an agent, peer, process or flow with a key of its own",
    "not-an-operator",
    "activation/operator-binding-missing",
    { probe: "unenrolled-signer" },
  ],
  [
    "one that names the operator's binding",
    "not-an-operator",
    "activation/signature-invalid",
    { probe: "borrowed-binding" },
  ],
  ["a consent given earlier", "not-an-operator", "activation/challenge-stale", { probe: "remembered-consent" }],
  ["a crash", "failed-producer", "producer/crash", { ...model, fault: "crash" }],
  ["a timeout", "failed-producer", "producer/timeout", { ...model, fault: "timeout" }],
  ["unreadable output", "failed-producer", "producer/output-malformed", { ...model, fault: "malformed" }],
  [
    "a replayed answer",
    "failed-producer",
    "offer/invocation-mismatch",
    { ...picked, overriding: { "invocation/id": other.invocation } },
  ],
  [
    "another offer's digest",
    "changed-cause",
    "offer/digest-mismatch",
    { ...picked, overriding: { "offer/digest": other.digest } },
  ],
  [
    "a cause of its own",
    "changed-cause",
    "producer/output-malformed",
    { ...picked, overriding: { "causal/context-ref": "causal:x" } },
  ],
];

/** What `pack` adds to a folder that has no corpus of its own. */
export const STANDARD_CORPUS = {
  schema: CORPUS,
  "schema/v": 1,
  cases: CASES.map(([name, proves, expect, rest]) => ({ name, proves, expect, ...rest })),
};
