import { ok, type Result } from "../contracts/result.ts";
import { refuse } from "./refusals.ts";

/** What an answer at a hook may do with its offer. */
export type HookClass = "select" | "select-profile" | "order" | "narrow" | "restrict" | "raise-risk";

/** A `decimal` is text with at most six places. `content` is text that may be private, and is never shown. */
export type FieldType = "text" | "content" | "flag" | "whole" | "decimal" | "impact";

type Vocabulary = Readonly<Record<string, FieldType>>;

export const HOOK_VERSION = 1;

const EVIDENCE = { "evidence-score": "decimal", "evidence-label": "content", "evidence-flag": "flag" } as const;

/** Every offer says where it was made, and may have had evidence added. */
const hook = <const C extends HookClass>(kind: C, about: string, context: Vocabulary, candidate: Vocabulary = {}) => ({
  class: kind,
  about,
  context: {
    workspace: "text",
    owner: "text",
    worker: "text",
    impact: "impact",
    ...context,
    ...EVIDENCE,
  } as Vocabulary,
  candidate: { id: "text", ...candidate, ...EVIDENCE } as Vocabulary,
});

const LOOP = { purpose: "text", depth: "whole" } as const;
const ROOM = { room: "text", round: "whole", turn: "whole" } as const;
const MEMBER = { role: "text", location: "text", node: "text" } as const;
const BID = { ...MEMBER, price: "decimal", confidence: "decimal" } as const;

/** The limits that a `narrow` decision may lower. In an offer, one that is absent has no bound. */
export const NARROWABLE = {
  "max-children": "whole",
  "max-depth": "whole",
  "max-turns": "whole",
  "max-cost-usd": "decimal",
} as const;

/** Where the engine asks, and all that it says when it does. */
export const HOOKS = {
  "select-llm-model": hook(
    "select",
    "The model for a loop, a child, a BARE or a passage",
    { ...LOOP, "token-estimate": "whole" },
    {
      default: "flag",
      alias: "text",
      provider: "text",
      location: "text",
      "input-price": "decimal",
      "output-price": "decimal",
      window: "whole",
      "parameter-count": "whole",
    },
  ),
  "assemble-prompt": hook("order", "The sections of a loop's packets", LOOP, { required: "flag", message: "text" }),
  "select-output-schema": hook("select", "Which of the host's schemas an answer must fit", LOOP, { default: "flag" }),
  "select-repair-profile": hook(
    "select-profile",
    "What follows an answer that does not fit: `ask-again`, `ask-another-route` or `fail`",
    { ...LOOP, attempt: "whole", model: "text" },
  ),
  "score-candidate": hook(
    "order",
    "The order of `~` hits, or of rival drafts",
    { kind: "text" },
    { path: "content", rank: "whole", score: "decimal", tokens: "whole" },
  ),
  "choose-next-step": hook("select", "After a turn: `continue`, `pause` or `stop`", {
    ...LOOP,
    turns: "whole",
    tokens: "whole",
    "cost-usd": "decimal",
    failures: "whole",
    strikes: "whole",
  }),
  "shape-fanout": hook("narrow", "The limits and kinds of access of a WORK or FORK", {
    ...LOOP,
    operation: "text",
    children: "whole",
    ...NARROWABLE,
  }),
  "classify-effect-risk": hook(
    "raise-risk",
    "The class of an effect, and whether a person must see it. The candidates are its targets",
    { operation: "text", command: "content", host: "content", bytes: "whole", class: "impact", review: "flag" },
    { path: "content" },
  ),
  "select-transform": hook(
    "select-profile",
    "What is done to a message between workers or nodes: `unchanged`, `mask-secrets` or `truncate`",
    { direction: "text", from: "text", to: "text", characters: "whole" },
  ),
  "admit-participant": hook("restrict", "Who may join a room", ROOM, MEMBER),
  "select-turn-order": hook("order", "Who speaks next in a room", ROOM, {
    ...MEMBER,
    "turns-taken": "whole",
    "spoke-last": "flag",
  }),
  "weigh-bid": hook("order", "The order of a room's bids", ROOM, BID),
  "resolve-tie": hook("select", "Which of some equal bids wins", ROOM, BID),
};

/** A point at which the engine asks the operator's policy. */
export type Hook = keyof typeof HOOKS;
export type ClassOf<H extends Hook> = (typeof HOOKS)[H]["class"];

export const isHook = (name: unknown): name is Hook => typeof name === "string" && Object.hasOwn(HOOKS, name);

/** These can only take away, so their decisions fold in any order. The others must agree. */
export const isMonotonic = (name: Hook): boolean => ["narrow", "restrict", "raise-risk"].includes(HOOKS[name].class);

export function checkHook(name: unknown, version: unknown, what: string, boundary: string): Result<Hook> {
  if (!isHook(name)) {
    const recovery = `The hooks are ${Object.keys(HOOKS).join(", ")}.`;
    return refuse("hook/unknown", `${what} names no hook that this engine has.`, { boundary, recovery });
  }
  return version === HOOK_VERSION
    ? ok(name)
    : refuse("hook/version-mismatch", `${what} is not for version ${HOOK_VERSION} of ${name}.`, { boundary });
}
