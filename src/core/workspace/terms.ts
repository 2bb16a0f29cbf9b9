import type { StandardSchemaV1 } from "@standard-schema/spec";
import * as v from "valibot";
import type { CapabilityPolicy } from "../authority/policy.ts";
import { FencelineError, problem, refusal, unwrap } from "../contracts/result.ts";
import type { LoopTerms, Preferences } from "../journal/facts.ts";
import type { Equipment } from "../loop/context.ts";
import { type ModelChoice, stored } from "../models/routes.ts";
import type { Effort } from "../ports/provider.ts";
import { fold } from "../settings/limits.ts";
import { readSettings } from "../settings/read.ts";
import type { ProposalPolicy } from "../settings/settings.ts";
import type { ProposalEvent, QuestionEvent } from "../workers/events.ts";
import type { Services } from "../workers/services.ts";
import type { Worker } from "../workers/worker.ts";
import { jsonSchemaOf, readOutput, standardSchemaOf } from "./output.ts";

/** What carrying on a loop takes. */
export interface ResumeOptions<Output = undefined> {
  /** For a new loop, a model other than the engine's. For one under way, the same model again. */
  model?: ModelChoice;
  /** Makes the answer a typed value. A loop that was started with it needs it again on resuming. */
  output?: StandardSchemaV1<unknown, Output>;
  /** In place of `output`, schemas by name for the operator's policy to choose among. The first is the default. */
  outputs?: Record<string, StandardSchemaV1<unknown, Output>>;
  /** Cancels the loop. */
  signal?: AbortSignal;
  /** Decides on proposals, in place of iterating over the run: call `accept` or `reject`, now or later. */
  onProposal?(proposal: ProposalEvent): unknown;
  /** Lets the model and its tools ask questions, and answers them. Without this or `questions`, they cannot ask. */
  onQuestion?(question: QuestionEvent): unknown;
  /** Lets them ask, and promises that the iterator answers the `question` events. */
  questions?: boolean;
  /** The iterator only watches. The loop pauses with 202 at a proposal or question, for `pending` to give later. */
  pauseToAsk?: boolean;
}

/** The terms of a run. Those left out come from the settings, whose `maxTurns` and `maxCostUsd` a run can only lower. */
export interface RunOptions<Output = undefined> extends ResumeOptions<Output> {
  /** Who decides on effects. Default: the `proposals` setting. */
  proposals?: ProposalPolicy;
  effort?: Effort;
  /** One more layer of policy, over this loop and all that it delegates. */
  capabilities?: CapabilityPolicy;
  /** Names the prompt. One that the conversation has had already is not sent again: the run follows the loop it went to. */
  promptId?: string;
  /** Files to READ for the model along with the prompt. */
  openPaths?: string[];
  /** This limit and the next two can only lower the settings of the same names. */
  maxTurns?: number;
  maxCostUsd?: number | string;
  maxTokens?: number;
  loopTimeoutMs?: number;
  /** Your own instructions for this loop, which go in the system message. */
  instructions?: string;
  /** One of the operator's derived capability sets. The loop can do nothing outside it, and stops if it lapses. */
  grant?: string;
}

/** Limits on a program that the host runs for someone else. */
export interface ProgramOptions {
  /** `reject` refuses whatever a model would have had to propose. */
  proposals?: "accept" | "reject";
  /** One more layer of policy. */
  capabilities?: CapabilityPolicy;
  /** Stops the program and its commands. */
  signal?: AbortSignal;
}

const OPTIONS = [
  "model",
  "output",
  "outputs",
  "signal",
  "onProposal",
  "onQuestion",
  "questions",
  "pauseToAsk",
  "promptId",
  "openPaths",
  "capabilities",
  "proposals",
  "effort",
  "maxTurns",
  "maxCostUsd",
  "maxTokens",
  "loopTimeoutMs",
  "instructions",
  "grant",
];

export function refuseUnknown(
  options: object,
  known: readonly string[],
  recovery = `The options are ${known.join(", ")}.`,
): void {
  const stranger = Object.keys(options).find((name) => !known.includes(name));
  if (stranger)
    throw new FencelineError(problem(400, "unknown-option", `There is no option named ${stranger}.`, { recovery }));
}

const Text = v.optional(v.string());
const Texts = v.object({ promptId: Text, instructions: Text, grant: Text, openPaths: v.optional(v.array(v.string())) });

function limitsOf(options: RunOptions<unknown>, { settings }: Services): Omit<LoopTerms, "route" | "output"> {
  refuseUnknown(options, OPTIONS);
  if (!v.is(Texts, options)) {
    throw refusal(
      400,
      "bad-option",
      "`promptId`, `instructions` and `grant` are strings, and `openPaths` a list of them.",
    );
  }
  const { proposals, effort, maxTurns, maxCostUsd, maxTokens, loopTimeoutMs, capabilities, grant, instructions } =
    options as RunOptions<unknown>;
  const asked = unwrap(
    readSettings(
      { proposals: settings.proposals, effort: settings.effort },
      { proposals, effort, maxTurns, maxCostUsd, maxTokens, loopTimeoutMs, capabilities },
    ),
  );
  const values = { maxTurns: asked.maxTurns, maxCostUsd: asked.maxCostUsd, maxTokens: asked.maxTokens };
  const lowered = fold(settings, [{ source: "run", values }]).settings;
  return {
    proposals: asked.proposals,
    effort: asked.effort,
    maxTurns: lowered.maxTurns,
    capabilities: capabilities && asked.capabilities,
    canAsk: Boolean(options.onQuestion ?? options.questions),
    maxCostUsd: lowered.maxCostUsd,
    maxTokens: lowered.maxTokens < 0 ? undefined : lowered.maxTokens,
    loopTimeoutMs: loopTimeoutMs && asked.loopTimeoutMs,
    grant,
    instructions,
  };
}

/** The schema that an answer is held to, of those that the caller gave. */
export const schemaIn = <Output>({ output, outputs }: ResumeOptions<Output>, name: string | undefined) =>
  name === undefined ? output : outputs && Object.hasOwn(outputs, name) ? outputs[name] : undefined;

async function outputTerms({ output, outputs }: RunOptions<unknown>): Promise<LoopTerms["output"]> {
  if (!outputs) return output && { schema: await jsonSchemaOf(output) };
  if (output || Object.keys(outputs).length === 0)
    throw refusal(400, "bad-option", "`outputs` holds at least one schema, and takes the place of `output`.");
  const described = Object.entries(outputs).map(async ([name, schema]) => ({
    name,
    schema: await jsonSchemaOf(schema),
  }));
  return { named: await Promise.all(described) };
}

export async function newTerms(
  options: RunOptions<unknown>,
  preferred: Preferences,
  services: Services,
): Promise<LoopTerms> {
  const route = stored(unwrap(services.routes.pick(options.model ?? preferred.model)));
  return {
    ...limitsOf({ ...options, effort: options.effort ?? preferred.effort }, services),
    route,
    output: await outputTerms(options),
  };
}

export function programTerms(options: ProgramOptions, { settings }: Services): LoopTerms {
  refuseUnknown(options, ["proposals", "capabilities", "signal"]);
  const capabilities =
    options.capabilities && unwrap(readSettings({ capabilities: options.capabilities })).capabilities;
  const proposals = (options.proposals ?? "accept") === "accept" ? "accept" : "reject";
  return { proposals, capabilities, effort: settings.effort, maxTurns: -1 };
}

/** A loop's terms never change, so a prompt that asks for others cannot join it. */
export function refuseOtherTerms(terms: LoopTerms, options: RunOptions<unknown>, services: Services): void {
  const asked = limitsOf(options, services);
  const model = options.model && unwrap(services.routes.pick(options.model)).id;
  const differing =
    (
      ["proposals", "effort", "maxTurns", "maxCostUsd", "maxTokens", "capabilities", "grant", "instructions"] as const
    ).find((name) => options[name] !== undefined && JSON.stringify(asked[name]) !== JSON.stringify(terms[name])) ??
    (model && model !== terms.route?.id
      ? "model"
      : Boolean(options.output ?? options.outputs) && !terms.output && "output");
  if (!differing) return;
  const recovery = "Leave that option out, or cancel the loop first.";
  throw new FencelineError(
    problem(409, "other-terms", `The workspace has an unfinished loop, and its ${differing} cannot be changed.`, {
      recovery,
    }),
  );
}

export function equip(
  terms: LoopTerms,
  options: ResumeOptions<unknown>,
  { session, state, isRunning }: Worker,
): Equipment {
  const { routes, settings } = session.services;
  const childModel = state.preferences.childModel ?? settings.childModel;
  const { model } = options;
  const names = terms.output?.named?.map(({ name }) => name) ?? [undefined];
  // A passage's schema is its flow's or its room's, so whoever answers its proposals can carry it on without one.
  const schemaFor = (name: string | undefined): StandardSchemaV1 | undefined => {
    const { schema = "{}" } = terms.output?.named?.find((one) => one.name === name) ?? terms.output ?? {};
    return schemaIn(options, name) ?? (terms.purpose && standardSchemaOf(JSON.parse(schema)));
  };
  const hasSchemas = names.every(schemaFor);
  if (terms.output && !hasSchemas && !isRunning) {
    throw new FencelineError(
      problem(409, "other-terms", "This loop was started with an `output` schema.", {
        recovery: "Pass the schema again, or cancel the loop.",
      }),
    );
  }
  const route = unwrap(terms.route ? routes.recall(terms.route, model) : routes.pick(model));
  const child = childModel ? unwrap(routes.pick(childModel)) : route;
  return {
    routes: unwrap(routes.withFallbacks(route)),
    childRoutes: unwrap(routes.withFallbacks(child)),
    validate:
      terms.output && hasSchemas
        ? (answer, name) => readOutput(answer, schemaFor(name) as StandardSchemaV1)
        : undefined,
  };
}

/** A client's program needs a model only for BARE, so it does not matter until then if there is none. */
export function clientEquipment({ routes, settings }: Services): Equipment {
  const route = routes.pick(settings.childModel);
  return { routes: [], childRoutes: route.ok ? [route.value] : [] };
}
