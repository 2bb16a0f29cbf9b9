import type { Impact } from "../../contracts/impact.ts";
import type { Contribution } from "../../decisions/compose.ts";
import type { FieldType, Hook, HookClass } from "../../decisions/hooks.ts";
import type { Fields } from "../../decisions/offer.ts";
import type { Outcome } from "../../decisions/outcomes.ts";
import type { Producer } from "../../decisions/producers.ts";
import type { RefusalCode } from "../../decisions/refusals.ts";
import type { LimitClass, Merge } from "../../settings/settings.ts";
import type { AttentionUsage } from "../attention/admit.ts";
import type { Standing, TransitionState } from "../state.ts";

// What the views may say. Every field is copied in by name, so nothing reaches them just by being stored.

/** Anything that can be explained, by its `ref` or its `name`. A ref means the same thing for good. */
export interface Detail<Kind extends string = string> {
  kind: Kind;
  ref: string;
  name: string;
  /** One line. */
  summary: string;
}

/** Whose word it is. `key` is absent once they are no longer an operator. */
export interface Signing {
  operator: string;
  key?: string;
  at: string;
  reason?: string;
}

/** What stands behind a restriction. Only an operator's word is `signed`. */
export interface Source extends Pick<Detail, "kind" | "ref" | "name"> {
  /** The generation that brought it, if it came in a package. */
  generation?: string;
  signed?: Signing;
}

export type SettingSource = "distribution-default" | "operator-local-config" | "operator-envelope";

export interface SettingLayer {
  source: SettingSource;
  by?: Source;
  value?: unknown;
  /** The work that it is for, if not all. */
  scope?: string;
  /** Whether that includes a conversation's loop in this engine. */
  applies: boolean;
}

/** A value is null where it is unset, and absent where it is `withheld`. */
export interface SettingEntry extends Detail<"setting"> {
  about: string;
  class: LimitClass;
  merge: Merge;
  range?: readonly [number, number];
  withheld: boolean;
  default?: unknown;
  /** What this engine's own settings ask for, if they ask. */
  requested?: unknown;
  value?: unknown;
  source: SettingSource;
  by?: Source;
  layers: SettingLayer[];
}

export interface FixedLimitEntry extends Detail<"fixed-limit"> {
  about: string;
  class: LimitClass;
  value: number;
  source: "distribution-default";
}

export type Lifecycle = Standing | "session-active" | "expired" | "quarantined";

interface Held<Kind extends string> extends Detail<Kind> {
  state: Lifecycle;
  /** In this engine. Another engine's trial is `session-active`, and is not. */
  inForce: boolean;
  signed: Signing;
  expiresAt?: string;
}

export interface DeclarationEntry
  extends Held<"envelope" | "guard" | "derived-set" | "attention-budget" | "registry-selection"> {
  /** An operator's own has a revision, and a package's has a generation. */
  revision?: number;
  generation?: string;
  terms: Readonly<Record<string, unknown>>;
}

export interface ProducerEntry extends Detail<"producer">, Pick<Producer, "backend" | "mode" | "priority"> {
  hook: string;
  generation: string;
}

export interface GenerationEntry extends Held<"generation"> {
  number: number;
  package: string;
  class: Impact;
  /** Why it is quarantined. */
  code?: RefusalCode;
  producers: ProducerEntry[];
}

export interface PackageEntry extends Detail<"package"> {
  version?: string;
  state: "ready" | "quarantined";
  code?: RefusalCode;
  authors: string[];
  installedAt: string;
}

export interface TransitionEntry extends Detail<"transition"> {
  state: TransitionState;
}

export interface KeyEntry extends Detail<"operator" | "trust-root"> {
  key: string;
}

export interface SafeModeEntry extends Detail<"safe-mode"> {
  signed: Signing;
}

export interface DamageEntry extends Detail<"damage"> {
  position: number;
  code?: RefusalCode;
  /** Whether an operator has entered safe mode knowing of it. */
  setAside: boolean;
}

/** With neither `outcome` nor `code`, the engine's default stood. */
export interface Verdict {
  outcome?: Outcome;
  code?: RefusalCode;
  summary: string;
}

export interface DecisionEntry extends Detail<"decision">, Verdict {
  hook: Hook;
  at: string;
  workspace?: string;
  worker?: string;
  offer: string;
  /** Less every field of type `content`. */
  context: Fields;
  contributions: (Pick<Contribution, "ref" | "mode" | "ms"> & Verdict)[];
}

export interface HookEntry extends Detail<"hook"> {
  about: string;
  class: HookClass;
  fields: Record<string, FieldType>;
  /** Those that would be asked now. */
  producers: Source[];
  invocations: number;
  ms: number;
  refusals: number;
  last?: DecisionEntry;
}

export interface RefusalEntry extends Detail<"refusal"> {
  code: RefusalCode;
  boundary: string;
  axis?: string;
  retryable: boolean;
  /** Absent from a refusal that stands against all work now. */
  at?: string;
  workspace?: string;
  worker?: string;
  /** The first is the decisive one. There is none where a rule of the engine's own refused. */
  sources: Source[];
  decision?: DecisionEntry;
}

export interface RefusalCodeEntry extends Detail<"refusal-code"> {
  status: number;
  count: number;
  last?: RefusalEntry;
}

/** A sign of tampering, or of a hostile producer. `count` includes those that were gathered under it. */
export interface NoticeEntry extends Detail<"security-notice"> {
  code: RefusalCode;
  source?: string;
  at: string;
  count: number;
}

export interface AttentionEntry extends Detail<"attention"> {
  budget?: Source;
  /** Counted only under a budget. */
  use?: Omit<AttentionUsage, "security"> & { most: number; windowSeconds: number; available: boolean; until?: string };
  security: AttentionUsage["security"] & { notices: NoticeEntry[] };
}

/** A row from a layer above this one. It is shown as it is, so it must hold no secret and no content. */
export interface SectionRow extends Omit<Detail, "kind"> {
  terms?: Readonly<Record<string, string | number | boolean>>;
}

export type SectionRows = Partial<Record<"registries" | "peers", SectionRow[]>>;

export type SectionEntry = SectionRow & Detail<"registry" | "peer">;

export interface Section {
  available: boolean;
  entries: SectionEntry[];
}

export interface DefaultsEntry extends Detail<"defaults"> {
  digest: string;
}

export type Entry =
  | SettingEntry
  | FixedLimitEntry
  | DeclarationEntry
  | ProducerEntry
  | GenerationEntry
  | PackageEntry
  | TransitionEntry
  | KeyEntry
  | SafeModeEntry
  | DamageEntry
  | DecisionEntry
  | HookEntry
  | RefusalEntry
  | RefusalCodeEntry
  | NoticeEntry
  | AttentionEntry
  | SectionEntry
  | DefaultsEntry;

/** The one projection of policy. Lists of things that have a history are newest first. */
export interface Inspection {
  "operator-policy": "absent" | "present";
  /** When it is `blocked`, all work is refused. */
  health: "sound" | "safe-mode" | "blocked";
  /** What refuses all work now, or else the latest refusal. */
  decisive?: RefusalEntry;
  /** The first view: what matters most, and how many details it leaves out. */
  summary: { details: Detail[]; more: number };
  defaults: DefaultsEntry;
  /** The settings for which anyone has asked a value. */
  differences: SettingEntry[];
  attention: AttentionEntry;
  packages: PackageEntry[];
  generations: GenerationEntry[];
  transitions: TransitionEntry[];
  envelopes: DeclarationEntry[];
  guards: DeclarationEntry[];
  derived: DeclarationEntry[];
  budgets: DeclarationEntry[];
  /** The operator's choices of registry entries. */
  selections: DeclarationEntry[];
  operators: KeyEntry[];
  trustRoots: KeyEntry[];
  safeMode?: SafeModeEntry;
  damage: DamageEntry[];
  hooks: HookEntry[];
  /** The latest few, and the latest of each code. */
  refusals: RefusalEntry[];
  registries: Section;
  peers: Section;
  /** What the counts are over: the latest recorded decisions and refusals. `unreadable` records are left out. */
  audit: { facts: number; since?: string; unreadable: number; refusals: Partial<Record<RefusalCode, number>> };
}
