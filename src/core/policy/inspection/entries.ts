import type { Impact } from "../../contracts/impact.ts";
import type { Contribution } from "../../decisions/compose.ts";
import type { FieldType, Hook, HookClass } from "../../decisions/hooks.ts";
import type { Fields } from "../../decisions/offer.ts";
import type { Outcome } from "../../decisions/outcomes.ts";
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

/** Where a setting's value comes from. */
export type SettingSource = "distribution-default" | "operator-local-config" | "operator-envelope";

/** One source's value for a setting, and whether it applies. */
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
  /** How the values of several layers come to one. */
  merge: Merge;
  /** The safe range, within which an envelope can set it. */
  range?: readonly [number, number];
  /** Its value could hold a secret, and is not shown. */
  withheld: boolean;
  default?: unknown;
  /** What this engine's own settings ask for, if they ask. */
  requested?: unknown;
  value?: unknown;
  source: SettingSource;
  by?: Source;
  layers: SettingLayer[];
}

/** A limit that no setting or envelope moves. */
export interface FixedLimitEntry extends Detail<"fixed-limit"> {
  about: string;
  class: LimitClass;
  value: number;
  source: "distribution-default";
}

/** Where a declaration or an activation stands. */
export type Lifecycle = Standing | "session-active" | "expired" | "quarantined";

interface Held<Kind extends string> extends Detail<Kind> {
  state: Lifecycle;
  /** In this engine. Another engine's trial is `session-active`, and is not. */
  inForce: boolean;
  signed: Signing;
  expiresAt?: string;
}

/** A signed declaration, such as an envelope or a guard, and its terms. */
export interface DeclarationEntry
  extends Held<"envelope" | "guard" | "derived-set" | "attention-budget" | "registry-selection"> {
  /** An operator's own has a revision, and a package's has a generation. */
  revision?: number;
  generation?: string;
  terms: Readonly<Record<string, unknown>>;
}

/** A table or a piece of code that answers a hook. */
export interface ProducerEntry extends Detail<"producer">, Pick<Contribution, "backend" | "mode"> {
  priority: number;
  hook: string;
  generation: string;
}

/** One activation of a package. */
export interface GenerationEntry extends Held<"generation"> {
  number: number;
  package: string;
  class: Impact;
  /** Why it is quarantined. */
  code?: RefusalCode;
  producers: ProducerEntry[];
}

/** An installed package, active or not. */
export interface PackageEntry extends Detail<"package"> {
  version?: string;
  state: "ready" | "quarantined";
  code?: RefusalCode;
  authors: string[];
  installedAt: string;
}

/** A change from one activation to another. */
export interface TransitionEntry extends Detail<"transition"> {
  state: TransitionState;
}

/** The key of an operator, or of an author whose packages are trusted. */
export interface KeyEntry extends Detail<"operator" | "trust-root"> {
  key: string;
}

/** Safe mode, and who turned it on. */
export interface SafeModeEntry extends Detail<"safe-mode"> {
  signed: Signing;
}

/** A stored policy record that no longer verifies. */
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

/** One use of a hook: what each producer answered, and what came of it. */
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

/** A hook, the producers that answer it, and how it has been used. */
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

/** One refusal, and the rules behind it. */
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

/** A refusal code, and how often it has been given. */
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

/** The budget for asking the operator, and how much of it is used. */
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

/** The rows of the registries' and the peers' sections. */
export type SectionRows = Partial<Record<"registries" | "peers", SectionRow[]>>;

/** A registry's entry, or a peer. */
export type SectionEntry = SectionRow & Detail<"registry" | "peer">;

/** The registries or the peers, as an inspection lists them. */
export interface Section {
  available: boolean;
  entries: SectionEntry[];
}

/** The limits that this release comes with, by their digest. */
export interface DefaultsEntry extends Detail<"defaults"> {
  digest: string;
}

/** Anything in the operator's policy that can be shown or explained. `kind` tells which. */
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
