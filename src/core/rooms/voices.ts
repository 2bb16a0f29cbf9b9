import type { CapabilityPolicy } from "../authority/policy.ts";
import { ok, type Result } from "../contracts/result.ts";
import { selectorsOf } from "../policy/declarations/capabilities.ts";
import type { Charge } from "../undertakings/budget.ts";
import type { Stage } from "../undertakings/stage.ts";
import type { Wants } from "./answers.ts";
import type { Charter } from "./charter.ts";
import { idOf, type Participant } from "./definition.ts";
import type { Guests } from "./guests.ts";
import { type Cue, passageFor } from "./peers.ts";
import type { Uttered } from "./record.ts";

/** One thing that a participant is asked for, and what is kept of its answer. */
export interface Asking<T> {
  key: string;
  wants: Wants;
  prompt(): Promise<Result<string>>;
  read(content: string): Promise<Result<T>>;
}

function capabilitiesOf({ mode, capabilities, grant }: Participant): CapabilityPolicy | undefined {
  const ids = capabilities ?? (mode === "loop" && grant === undefined ? ["access:observe"] : undefined);
  return ids && { only: selectorsOf(ids) };
}

/** Has participants speak, here or on a peer, and each thing only once. */
export class Voices {
  readonly #stage: Stage;
  readonly #charter: Charter;
  readonly #guests: Guests;

  constructor(stage: Stage, charter: Charter, guests: Guests) {
    this.#stage = stage;
    this.#charter = charter;
    this.#guests = guests;
  }

  async #voice(
    participant: Participant,
    cue: Cue,
  ): Promise<Result<{ content: string; charge: Charge; model?: string }>> {
    const { node, model, grant } = participant;
    const limits = { loopTimeoutMs: Math.max(1, this.#charter.msLeft) };
    if (node !== undefined) return this.#guests.speak(node, cue, limits);
    const passage = passageFor({ ...cue, limits }, this.#charter.repertoire);
    return passage.ok ? this.#stage.pass({ ...passage.value, model, grant }) : passage;
  }

  async #ask<T>(participant: Participant, asking: Asking<T>): Promise<Result<T & Uttered>> {
    const joined = await this.#guests.join();
    if (!joined.ok) return joined;
    const prompt = await asking.prompt();
    const standing = await this.#charter.check();
    if (!standing.ok) return standing;
    if (!prompt.ok) return prompt;

    const [{ role, overlays, node }, { key, wants }, speaker] = [participant, asking, idOf(participant)];
    const mode = wants === "bid" ? "call" : participant.mode;
    const part = { participant: speaker, role, overlays, mode, capabilities: capabilitiesOf(participant) };
    const spoken = await this.#voice(participant, { ...part, key, wants, prompt: prompt.value });
    const late = this.#charter.expired();
    if (late) return late;
    if (!spoken.ok) return spoken;
    const { content, charge, model } = spoken.value;
    const read = await asking.read(content);
    return read.ok ? ok({ ...read.value, speaker, role, node, model, charge }) : read;
  }

  /** What was said before a restart comes from the journal, and is only counted again. */
  async hear<T>(participant: Participant, asking: Asking<T>): Promise<Result<T & Uttered>> {
    const earlier = this.#stage.settled<Uttered>(asking.key);
    if (earlier) this.#stage.charge(earlier.charge);
    return this.#stage.settle(asking.key, () => this.#ask(participant, asking));
  }
}
