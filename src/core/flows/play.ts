import { done, ok, type Result } from "../contracts/result.ts";
import { digestOfBytes } from "../decisions/identity.ts";
import { isRefusal, refuse } from "../decisions/refusals.ts";
import { selectRoute } from "../loop/routing.ts";
import type { ModelChoice, Routes } from "../models/routes.ts";
import { selectorsOf } from "../policy/declarations/capabilities.ts";
import { weightOf } from "../text/characters.ts";
import { leastOf } from "../undertakings/budget.ts";
import type { Stage } from "../undertakings/stage.ts";
import { standardSchemaOf } from "../workspace/output.ts";
import { type Definition, MODEL_OFFER, registerOf, type Step, type StepOf, templatesOf } from "./definition.ts";
import { placeOf } from "./load.ts";
import { Offers, type Resolve, type Verdict } from "./offers.ts";

import { type FlowDetails, type ProductRecord, Registers } from "./registers.ts";

/** What a flow needs besides its stage. */
export interface FlowPorts {
  models: Routes;
  /** Refuses once the package that carried the flow is no longer in force. */
  standing?(): Result<void>;
  /** Makes one product of several, by a registered strategy. `used` is that entry's binding, from an earlier try if there was one. */
  fuse(
    strategy: string,
    ranked: { id: string; content: string }[],
    used?: unknown,
  ): Result<{ content: string; from: string[]; entry: unknown }>;
}

/** The id of the step to go to, if not the next. */
type Next = Result<string | undefined>;

/** One run of a flow. All that it does follows from the journal, so resuming is running it again. */
export class FlowPlay {
  readonly #flow: Definition;
  readonly #input: string;
  readonly #stage: Stage;
  readonly #ports: FlowPorts;
  readonly #registers: Registers;
  readonly #offers: Offers;
  /** How often each step has been reached. */
  readonly #visits = new Map<Step, number>();

  constructor(flow: Definition, input: string, stage: Stage, ports: FlowPorts) {
    this.#flow = flow;
    this.#input = input;
    this.#stage = stage;
    this.#ports = ports;
    this.#registers = new Registers(input);
    this.#offers = new Offers(stage.system);
  }

  async run(): Promise<Result<{ content: string; details: FlowDetails }>> {
    const { steps } = this.#flow;
    for (let at = 0; ; ) {
      // It was checked at load that the last step finishes, and that no jump passes it.
      const step = steps[at] as Step;
      const admitted = await this.#admit(step);
      if (!admitted.ok) return admitted;
      if (step["step/kind"] === "finish") return this.#registers.chosen(step.product);
      const visit = (this.#visits.get(step) ?? 0) + 1;
      this.#visits.set(step, visit);
      const next = await this.#take(step, `${step["step/id"] ?? `step-${at}`}#${visit}`, visit);
      if (!next.ok) return next;
      at = next.value === undefined ? at + 1 : placeOf(steps, next.value);
    }
  }

  /** A passage reads the latest policy for itself. */
  async #admit(step: Step): Promise<Result<void>> {
    const { standing } = this.#ports;
    const admitted =
      standing || ["offer", "decision", "fan-in"].includes(step["step/kind"]) ? await this.#stage.admit() : done;
    return admitted.ok ? (standing?.() ?? done) : admitted;
  }

  async #take(step: Exclude<Step, StepOf<"finish">>, key: string, visit: number): Promise<Next> {
    const [register = "", [template = null]] = [registerOf(step), Object.values(templatesOf(step))];
    const rendered = this.#registers.render(template, key);
    if (!rendered.ok) return rendered;
    const { value, parents } = rendered.value;
    switch (step["step/kind"]) {
      case "branch":
        return ok(value ? step.to : undefined);
      case "repeat":
        return ok(value && visit <= Number(step.times) ? step.from : undefined);
      case "render":
        return ok(void this.#registers.set(register, { value, parents }));
      case "passage":
        return this.#passage(step, key, typeof value === "string" ? value : JSON.stringify(value, null, 2), parents);
      case "offer": {
        const resolve = step.among ? this.#rankingOffer(step.among, key) : ok(this.#modelOffer());
        if (!resolve.ok) return resolve;
        return ok(void this.#registers.offers.set(register, this.#offers.make(resolve.value, this.#stage.rules)));
      }
      case "decision":
        return this.#decision(step, key);
      case "fan-in":
        return this.#fanIn(step, key);
    }
  }

  /** The route behind an id that a decision gave. */
  #modelFrom(register: string, key: string): Result<ModelChoice | undefined> {
    const [{ models }, verdict] = [this.#ports, this.#registers.verdict(register, key)];
    const asked = verdict.ok ? models.pick(this.#stage.model) : verdict;
    if (!verdict.ok || !asked.ok) return asked as Result<never>;
    const { route } = models.beside(asked.value).find((one) => one.route.id === verdict.value.model) ?? {};
    if (!route)
      return refuse("flow/step-failed", `${key} was to use ${verdict.value.model}, which is no longer configured.`, {
        boundary: "flow",
        axis: key,
      });
    return ok(route === asked.value ? undefined : (route.spec ?? route.provider));
  }

  async #passage(step: StepOf<"passage">, key: string, prompt: string, parents: string[]): Promise<Next> {
    const { mode, instructions, output, outputs, "model/from": from } = step;
    const model = from === undefined ? ok(step.model) : this.#modelFrom(from, key);
    if (!model.ok) return model;
    const made = await this.#stage.pass({
      ...{ key, mode, prompt, instructions, model: model.value, limits: leastOf(step.budget ?? {}) },
      // Each starts with an empty log, so it knows only what its prompt gives it.
      actor: key.replace("#", "-"),
      output: output && standardSchemaOf(output),
      outputs:
        outputs &&
        Object.fromEntries(Object.entries(outputs).map(([name, schema]) => [name, standardSchemaOf(schema)])),
      capabilities: { only: selectorsOf(step.capabilities ?? this.#flow.capabilities) },
    });
    if (!made.ok) return made;
    const { content, worker } = made.value;
    return this.#keep(step, { id: key, parents, worker, model: made.value.model }, content, made.value.output);
  }

  async #keep(step: Step, record: Omit<ProductRecord, "digest">, content: string, output?: unknown): Promise<Next> {
    const digest = digestOfBytes(content, this.#stage.system);
    const kept = await this.#stage.settle(record.id, () => ok({ ...record, digest }));
    if (kept.ok) this.#registers.setProduct(registerOf(step) ?? "", kept.value, content, output);
    return kept.ok ? ok(undefined) : kept;
  }

  #modelOffer(): Resolve {
    const [stage, { models }] = [this.#stage, this.#ports];
    return async () => {
      const asked = models.pick(stage.model);
      if (!asked.ok) return asked;
      const about = { purpose: "passage", depth: 0, "token-estimate": weightOf(this.#input.length) };
      const picked = await selectRoute(asked.value, about, { rules: stage.rules, decide: stage.decide, models });
      return picked.ok
        ? ok({ source: picked.value ? "operator" : "distribution-default", model: (picked.value ?? asked.value).id })
        : picked;
    };
  }

  #rankingOffer(among: string[], key: string): Result<Resolve> {
    const drafts = this.#registers.products(among, key);
    if (!drafts.ok) return drafts;
    const candidates = drafts.value.map(({ name, content, score }, index) => ({
      id: name,
      rank: index + 1,
      tokens: weightOf(content.length),
      score,
    }));
    return ok(async () => {
      const decision = await this.#stage.decide("score-candidate", () => ({ candidates, context: { kind: "draft" } }));
      if (!decision.ok) return decision;
      const order = decision.value?.outcome["candidate/ids"];
      return ok({
        source: order ? "operator" : "distribution-default",
        order: order ?? candidates.map(({ id }) => id),
      });
    });
  }

  async #decision(step: StepOf<"decision">, key: string): Promise<Next> {
    const [{ offers }, stage, { "offer/ref": named, "on/refused": otherwise }] = [this.#registers, this.#stage, step];
    if (named === MODEL_OFFER && !offers.has(named))
      offers.set(named, this.#offers.make(this.#modelOffer(), stage.rules));
    const offer = this.#offers.take(
      offers.get(named === MODEL_OFFER ? named : named.replace(/^\$/, "")),
      stage.rules,
      step["hook/id"],
    );
    const settled = await stage.settle<Verdict | { refused: string }>(key, async () => {
      const verdict = offer.ok ? await offer.value() : offer;
      if (verdict.ok || otherwise === undefined || !isRefusal(verdict.problem)) return verdict;
      stage.noteRefusal(verdict.problem);
      return ok({ refused: verdict.problem.code });
    });
    if (!settled.ok) return settled;
    this.#registers.setVerdict(registerOf(step) ?? "", settled.value);
    return ok("refused" in settled.value ? otherwise : undefined);
  }

  async #fanIn(step: StepOf<"fan-in">, key: string): Promise<Next> {
    const { among, strategy, "order/from": from } = step;
    const verdict = from === undefined ? undefined : this.#registers.verdict(from, key);
    if (verdict && !verdict.ok) return verdict;
    const drafts = this.#registers.products(verdict?.value.order?.filter((name) => among.includes(name)) ?? among, key);
    if (!drafts.ok) return drafts;
    const earlier = this.#stage.settled<ProductRecord>(key);
    const fused = this.#ports.fuse(strategy, drafts.value, earlier?.entry);
    if (!fused.ok) return fused;
    return this.#keep(step, { id: key, parents: fused.value.from, entry: fused.value.entry }, fused.value.content);
  }
}
