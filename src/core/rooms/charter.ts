import { done, type Failure, ok, type Result } from "../contracts/result.ts";
import { instant } from "../decisions/documents.ts";
import type { Hook } from "../decisions/hooks.ts";
import type { Question } from "../decisions/offer.ts";
import { refuse } from "../decisions/refusals.ts";
import type { OutcomeOf } from "../decisions/validate.ts";
import { governing, producersOf } from "../policy/in-force.ts";
import type { PolicyNode } from "../policy/node.ts";
import { answering } from "../policy/rules.ts";
import { checkGeneration } from "../registries/assets.ts";
import type { Binding } from "../registries/entry.ts";
import type { Stage } from "../undertakings/stage.ts";
import type { Opened, Ruling } from "./record.ts";
import { type Repertoire, ROLES, repertoireOf } from "./roles.ts";

const GOVERNING: Hook[] = ["admit-participant", "select-turn-order", "weigh-bid", "resolve-tie", "select-transform"];

/** What a room rests on: activations, registry entries and a time. If one lapses, nothing takes its place. */
export class Charter {
  readonly repertoire: Repertoire;
  readonly #stage: Stage;
  readonly #node: PolicyNode;
  readonly #name: string;
  readonly #generations = new Set<number>();
  #entries: Binding[] = [];
  #expiresAt = Infinity;

  constructor(name: string, stage: Stage, node: PolicyNode) {
    this.repertoire = repertoireOf(node, stage.rules.settings);
    this.#stage = stage;
    this.#node = node;
    this.#name = name;
  }

  get generations(): number[] {
    return [...this.#generations];
  }

  get msLeft(): number {
    return this.#expiresAt - this.#stage.system.now();
  }

  bind(generations: readonly number[]): void {
    for (const generation of generations) this.#generations.add(generation);
  }

  open({ generations, seats, expiresAt }: Opened): void {
    this.bind(generations);
    this.#entries = seats.flatMap(({ entries }) => entries);
    this.#expiresAt = expiresAt;
  }

  expired(): Failure | undefined {
    if (this.msLeft > 0) return undefined;
    return refuse("room/expired", `The room expired at ${instant(this.#expiresAt)}.`, {
      boundary: "room-turn",
      axis: "expires-after-ms",
      recovery: "Open another, with a longer expires-after-ms.",
    });
  }

  #producers(hook: Hook): { ref: string; generation: number }[] {
    const live = answering(governing(this.#node.force, this.#stage.rules.settings.impact));
    return live.flatMap((one) => producersOf(one, hook)).map(({ ref, generation }) => ({ ref, generation }));
  }

  /** Under the policy that has been read. What has been activated since the last time is bound from now on. */
  #stands(): Result<void> {
    this.bind(GOVERNING.flatMap((hook) => this.#producers(hook)).map(({ generation }) => generation));
    const { role, overlay } = this.repertoire;
    const checks = [
      ...this.generations.map((generation) => checkGeneration(generation, this.#node)),
      ...this.#entries.map((binding) => (binding.domain === ROLES.name ? role : overlay).replay(binding)),
    ];
    return checks.find((check) => !check.ok) ?? this.expired() ?? done;
  }

  /** Reads the latest policy. It comes before anything new is decided or paid for. */
  async check(): Promise<Result<void>> {
    const admitted = await this.#stage.admit();
    return admitted.ok ? this.#stands() : admitted;
  }

  /** Asks a room hook. With no outcome, the order of the offer stands. */
  async ask<H extends Hook>(hook: H, question: Question): Promise<Result<{ outcome?: OutcomeOf<H>; ruling: Ruling }>> {
    const before = await this.check();
    if (!before.ok) return before;
    const context = { room: this.#name, ...question.context };
    const decided = await this.#stage.decide(hook, () => ({ ...question, context }));
    // A producer that went while it was being asked must not leave the choice to the default.
    const after = this.#stands();
    if (!after.ok) return after;
    if (!decided.ok) return decided;
    if (!decided.value) return ok({ ruling: { source: "distribution-default" } });
    const { outcome, offer } = decided.value;
    const named = { invocation: offer["invocation/id"], offer: offer["offer/digest"] };
    return ok({ outcome, ruling: { source: "operator", ...named, producers: this.#producers(hook) } });
  }
}
