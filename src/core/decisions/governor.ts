import type { CapabilityPolicy } from "../authority/policy.ts";
import type { Impact } from "../contracts/impact.ts";
import type { Problem, Result } from "../contracts/result.ts";
import type { SettingName, Settings } from "../settings/settings.ts";
import type { Hook } from "./hooks.ts";
import type { Question } from "./offer.ts";
import type { Admitted } from "./validate.ts";

// All that the engine knows of operator policy.

export const PURPOSES = ["loop", "child", "program", "passage", "room-turn"] as const;
/** The kind of work that a loop or a request is, by which an envelope can be scoped. */
export type Purpose = (typeof PURPOSES)[number];

/** The work that rules are wanted for. */
export interface Scene {
  /** The engine's, as the workspace has tightened them. The same object each time. */
  settings: Settings;
  purpose: Purpose;
  /** The derived capability set that it runs under, and what that may be restricted by. */
  grant?: string;
  room?: string;
  schema?: string;
}

/** Who is asking. Whatever is given to `audit` is stored with the asker's next commit. */
export interface Asker {
  cause: string;
  audit(fact: object): void;
}

/** What guards weigh of an effect. `count` is its number among the effects of its loop. */
export interface EffectSize {
  files: number;
  bytes: number;
  count: number;
}

/** Something that a person is about to be asked. Equivalent requests have equal keys. */
export interface AttentionRequest {
  request: string;
  class: "effect-consent" | "question";
  key: string;
  expiresAt?: number;
}

/** The policy in force for one scene. It never changes: when policy does, there are new rules. */
export interface Rules {
  /** With every envelope folded in. */
  readonly settings: Settings;
  /** The envelope behind each setting that one decides. */
  readonly sources: Partial<Record<SettingName, string>>;
  /** More layers of capability policy, by the guard or derived set that each comes from. */
  readonly layers: Readonly<Record<string, CapabilityPolicy>>;
  /** Set when nothing at all may be done. */
  readonly refusal?: Problem;
  /** The least class of an effect, and the guard that has raised it, if one has. */
  readonly floor: { impact: Impact; guard?: string };
  /** Whether any producer answers this hook. If not, the engine takes its own default and builds no offer. */
  asks(hook: Hook): boolean;
  /** With no value, the engine's own default stands. */
  decide<H extends Hook>(hook: H, question: Question, asker: Asker): Promise<Result<Admitted<H> | undefined>>;
  admitModel(model: { id: string; location?: string }): Result<void>;
  admitEffect(effect: EffectSize): Result<void>;
  /** Leave to ask a person, until `expiresAt`. A refusal with `until` may be tried again then. */
  attend(request: AttentionRequest): Promise<Result<{ expiresAt?: number; group?: string }>>;
}

export interface Governor {
  /** How many records of the policy stream its rules come from. */
  readonly position: number;
  /** Reads what any instance has stored since. */
  catchUp(before?: Pick<Scene, "grant">): Promise<void>;
  rules(scene: Scene): Rules;
}
