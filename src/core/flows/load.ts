import * as v from "valibot";
import { ok, type Result } from "../contracts/result.ts";
import { fixed } from "../decisions/bounds.ts";
import { checkDocument, tooLarge } from "../decisions/documents.ts";
import { type RefusalCode, refuse } from "../decisions/refusals.ts";
import { CapabilityId, selectorsOf } from "../policy/declarations/capabilities.ts";
import { Definition, MODEL_OFFER, registerOf, type Step, type StepOf, Times, templatesOf } from "./definition.ts";
import { readTemplate } from "./templates.ts";

const BOUNDARY = "flow-load";

/** Steps that one run can take, with every repeat used up. */
const MOST_STEPS_TAKEN = 1024;

/** What is wrong, and under which key of the step. */
type Fault = [code: RefusalCode, key: string, detail: string];

/** What a register holds. A template can read any but an offer, and can make only a value. */
type Holding = "product" | "value" | `offer ${string}` | `decision ${string}`;

function holdingOf(step: Step): Holding {
  if (step["step/kind"] === "offer" || step["step/kind"] === "decision")
    return `${step["step/kind"]} ${step["hook/id"]}`;
  return step["step/kind"] === "render" ? "value" : "product";
}

export const placeOf = (steps: readonly Step[], id: string): number =>
  steps.findIndex((step) => step["step/id"] === id);

/** Branches go only forward and repeats only back, a stated number of times, so every flow ends. */
function* jumps(step: Step, at: number, { steps }: Definition): Generator<Fault> {
  const [key, target] =
    step["step/kind"] === "repeat"
      ? ["from", step.from]
      : step["step/kind"] === "branch"
        ? ["to", step.to]
        : ["on/refused", "on/refused" in step ? step["on/refused"] : undefined];
  if (target === undefined) return;
  const place = placeOf(steps, target);
  if (place < 0) yield ["flow/unknown-step", key, `names ${target}, and no step has that id`];
  else if (step["step/kind"] !== "repeat") {
    if (place <= at) yield ["flow/unbounded", key, "goes back, which only a repeat with `times` can"];
  } else if (place >= at) yield ["contract/invalid", key, "must name an earlier step"];
  else if (!v.is(Times, step.times)) yield ["flow/unbounded", "times", "must be a whole number from 1, written out"];
}

function* needs(step: Step, { capabilities }: Definition): Generator<Fault> {
  function* each(key: string, ids: readonly string[]): Generator<Fault> {
    for (const id of ids)
      if (!capabilities.includes(id))
        yield ["flow/undeclared-capability", key, `needs ${id}, which the flow does not declare`];
  }
  if ("hook/id" in step) yield* each("hook/id", [`hook:${step["hook/id"]}`]);
  if (step["step/kind"] !== "passage") return;
  yield* each("model", step.model === undefined ? [] : [`model:${step.model}`]);
  yield* each("capabilities", step.capabilities ?? []);
  if (step.mode === "loop" && selectorsOf(step.capabilities ?? capabilities).length === 0)
    yield [
      "flow/undeclared-capability",
      "mode",
      "is a loop, but the flow declares nothing for it to use, such as access:observe",
    ];
}

function* conflicts(step: StepOf<"passage">): Generator<Fault> {
  if (step.prompt === undefined) yield ["contract/invalid", "prompt", "is missing"];
  if (step.model && step["model/from"]) yield ["contract/invalid", "model/from", "cannot go with `model`"];
  if (step.output && step.outputs) yield ["contract/invalid", "outputs", "cannot go with `output`"];
}

/** The registers that a step names outside its templates, and what each must hold. */
function referencesOf(step: Step): [key: string, name: string | undefined, wanted: Holding][] {
  const among =
    "among" in step ? (step.among ?? []).map((name): [string, string, Holding] => ["among", name, "product"]) : [];
  switch (step["step/kind"]) {
    case "passage":
      return [["model/from", step["model/from"], "decision select-llm-model"]];
    case "decision": {
      const isHosts = step["offer/ref"] === MODEL_OFFER && step["hook/id"] === "select-llm-model";
      return isHosts ? [] : [["offer/ref", step["offer/ref"].replace(/^\$/, ""), `offer ${step["hook/id"]}`]];
    }
    case "fan-in":
      return [...among, ["order/from", step["order/from"], "decision score-candidate"]];
    case "finish":
      return [["product", step.product, "product"]];
    default:
      return among;
  }
}

function* registers(step: Step, at: number, { steps }: Definition): Generator<Fault> {
  // A repeat may bring a step round to what a later one has bound.
  const reach = Math.max(
    at,
    ...steps.map((later, place) => (later["step/kind"] === "repeat" && placeOf(steps, later.from) <= at ? place : 0)),
  );
  const held = (name: string, among = steps.slice(0, reach)): Holding[] =>
    among.filter((one) => registerOf(one) === name).map(holdingOf);
  const own = registerOf(step);
  if (own === undefined && ["passage", "render", "offer", "decision", "fan-in"].includes(step["step/kind"]))
    yield ["contract/invalid", "step/id", "or bind/result is needed, to name the step's value"];
  if (own === "input" || (own && held(own, steps).some((holding) => holding !== holdingOf(step))))
    yield ["contract/invalid", "bind/result", `gives ${own} a second meaning`];
  if (step["step/id"] && placeOf(steps, step["step/id"]) !== at)
    yield ["contract/invalid", "step/id", "is another step's too"];

  for (const [key, name, wanted] of referencesOf(step)) {
    if (name !== undefined && !held(name).includes(wanted))
      yield ["flow/unknown-step", key, `names ${name}, which is no earlier step's ${wanted}`];
  }
  for (const [key, template] of Object.entries(templatesOf(step))) {
    const { names, fault } = readTemplate(template);
    const unknown = names.find(
      (name) => name !== "input" && !held(name).some((holding) => !holding.startsWith("offer")),
    );
    if (fault) yield ["contract/invalid", key, fault];
    if (unknown) yield ["flow/unknown-step", key, `reads ${unknown}, which no earlier step gives it`];
  }
}

function* faultsOf(flow: Definition): Generator<Fault> {
  const { steps, capabilities } = flow;
  const stranger = capabilities.findIndex((id) => !/^model:\S+$/.test(id) && !v.is(CapabilityId, id));
  if (stranger >= 0)
    yield [
      "identifier/invalid",
      `capabilities.${stranger}`,
      "is not a capability, such as access:observe or hook:score-candidate",
    ];
  let taken = steps.length;
  for (const [at, step] of steps.entries()) {
    const faults = [
      ...jumps(step, at, flow),
      ...needs(step, flow),
      ...(step["step/kind"] === "passage" ? conflicts(step) : []),
      ...registers(step, at, flow),
    ];
    if (step["step/kind"] === "offer" && (step["hook/id"] === "score-candidate") !== (step.among !== undefined))
      faults.push(["contract/invalid", "among", "goes with score-candidate, and only with that"]);
    for (const [code, key, detail] of faults) yield [code, `steps.${at}.${key}`, detail];
    if (step["step/kind"] === "repeat") taken += Number(step.times) * (at - placeOf(steps, step.from) + 1);
    if (taken > MOST_STEPS_TAKEN)
      yield ["flow/unbounded", `steps.${at}.times`, `lets the flow take more than ${MOST_STEPS_TAKEN} steps`];
  }
  if (steps.at(-1)?.["step/kind"] !== "finish")
    yield ["contract/invalid", "steps", "must end in a finish, which names the product"];
}

/** Checks all that can be known of a flow before it runs. A refusal says where it is wrong. */
export function loadFlow(document: unknown, what = "The flow"): Result<Definition> {
  const flow = checkDocument(Definition, document, what, BOUNDARY);
  if (!flow.ok) {
    const isKind = String(flow.problem.axis).endsWith("step/kind");
    return isKind
      ? refuse("flow/unknown-step", flow.problem.detail, { boundary: BOUNDARY, axis: String(flow.problem.axis) })
      : flow;
  }
  if (JSON.stringify(flow.value).length > fixed("documentBytes")) return tooLarge(what, "documentBytes", BOUNDARY);
  const [fault] = faultsOf(flow.value);
  return fault
    ? refuse(fault[0], `${what}: ${fault[1]} ${fault[2]}.`, { boundary: BOUNDARY, axis: fault[1] })
    : ok(flow.value);
}
