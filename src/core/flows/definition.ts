import * as v from "valibot";
import { header, Label } from "../decisions/documents.ts";
import { Whole } from "../decisions/outcomes.ts";
import { CapabilityIds } from "../policy/declarations/capabilities.ts";
import { StatedBudget } from "../undertakings/budget.ts";

export const FLOW = "json-e-flow.v1";

export const MOST_STEPS = 256;

/** A step's id, and a register's name, are names in json-e too. */
const Name = v.pipe(v.string(), v.regex(/^[a-z][\w-]{0,23}$/, "a short name of letters, digits, _ and -"));

const JsonSchema = v.record(v.string(), v.unknown());

const step = <const K extends string, const E extends v.ObjectEntries>(kind: K, entries: E) =>
  v.strictObject({ "step/kind": v.literal(kind), "step/id": v.optional(Name), ...entries });

/** The register that takes the step's value. Default: its id. */
const BINDS = { "bind/result": v.optional(Name) };

const Among = v.pipe(v.array(Name), v.nonEmpty("a list of products"), v.maxLength(32));

export const OFFERED_HOOKS = ["select-llm-model", "score-candidate"] as const;

const Step = v.variant("step/kind", [
  step("passage", {
    ...BINDS,
    mode: v.optional(v.picklist(["call", "loop"]), "call"),
    prompt: v.unknown(),
    /** Never rendered, so nothing that a model wrote can reach a system message. */
    instructions: v.optional(v.string()),
    model: v.optional(v.string()),
    "model/from": v.optional(Name),
    output: v.optional(JsonSchema),
    outputs: v.optional(v.record(Label, JsonSchema)),
    capabilities: v.optional(CapabilityIds),
    budget: v.optional(StatedBudget),
  }),
  step("render", { ...BINDS, value: v.unknown() }),
  step("branch", { if: v.string(), to: Name }),
  step("repeat", { from: Name, times: v.optional(v.unknown()), while: v.optional(v.string()) }),
  step("offer", { ...BINDS, "hook/id": v.picklist(OFFERED_HOOKS), among: v.optional(Among) }),
  step("decision", {
    ...BINDS,
    "hook/id": v.picklist(OFFERED_HOOKS),
    "offer/ref": v.string(),
    "on/refused": v.optional(Name),
  }),
  step("fan-in", { ...BINDS, strategy: v.string(), among: Among, "order/from": v.optional(Name) }),
  step("finish", { product: Name }),
]);
export type Step = v.InferOutput<typeof Step>;
export type StepOf<K extends Step["step/kind"]> = Extract<Step, { "step/kind": K }>;

export const Definition = v.strictObject({
  ...header(FLOW),
  "flow/id": Label,
  about: v.optional(v.string()),
  /** All that its steps may use, besides single calls to the run's own model. It grants none of it. */
  capabilities: v.optional(v.array(v.string()), []),
  budget: v.optional(StatedBudget, {}),
  steps: v.pipe(v.array(Step), v.maxLength(MOST_STEPS)),
});
export type Definition = v.InferOutput<typeof Definition>;

/** A flow as it is written. */
export type FlowDefinition = v.InferInput<typeof Definition>;

export const Times = v.pipe(Whole, v.minValue(1));

/** The offer that the engine makes for every run: the models that its input could go to. */
export const MODEL_OFFER = "$context.model_offer_ref";

export const registerOf = (step: Step): string | undefined =>
  ["branch", "repeat", "finish"].includes(step["step/kind"])
    ? undefined
    : ("bind/result" in step && step["bind/result"]) || step["step/id"];

/** The json-e that a step renders, by the key that holds it. */
export function templatesOf(step: Step): Record<string, unknown> {
  switch (step["step/kind"]) {
    case "passage":
      return { prompt: step.prompt };
    case "render":
      return { value: step.value };
    case "branch":
      return { if: condition(step.if) };
    case "repeat":
      return { while: condition(step.while ?? "true") };
    default:
      return {};
  }
}

// biome-ignore lint/suspicious/noThenProperty: it is json-e's own key
export const condition = (expression: string): object => ({ $if: expression, then: true, else: false });
