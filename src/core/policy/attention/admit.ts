import * as v from "valibot";
import { type AttentionTerms, REQUEST_CLASSES } from "./budget.ts";
import { availability } from "./windows.ts";

/** What became of one request for attention. No outcome approves anything. Times are epoch milliseconds. */
export const AttentionUse = v.strictObject({
  request: v.string(),
  class: v.picklist([...REQUEST_CLASSES, "security-notice"]),
  /** A digest of what is asked, which equivalent requests share. */
  key: v.string(),
  at: v.number(),
  outcome: v.picklist(["asked", "grouped", "deferred", "denied"]),
  /** The request whose prompt shows this one. A group shares a prompt, never an answer. */
  group: v.optional(v.string()),
  deadline: v.optional(v.number()),
  /** When a deferred request may try again. */
  until: v.optional(v.number()),
  reason: v.optional(v.picklist(["outside-window", "exhausted", "repeated", "group-full"])),
});
export type AttentionUse = v.InferOutput<typeof AttentionUse>;

export type AttentionRequest = Pick<AttentionUse, "request" | "class" | "key"> & { expiresAt?: number | undefined };

/** A prompt that still awaits its answer. `members` starts with the request that opened it. */
export interface AttentionGroup {
  group: string;
  class: AttentionUse["class"];
  at: number;
  deadline: number;
  members: string[];
}

/** The rolling window's counters, and the live groups. It holds no key and nothing of what was asked. */
export interface AttentionUsage {
  prompts: number;
  remaining: number;
  grouped: number;
  deferred: number;
  denied: number;
  security: { shown: number; counted: number };
  groups: AttentionGroup[];
}

/** Oldest first. */
type Ledger = readonly AttentionUse[];
type Verdict = Omit<AttentionUse, "request" | "class" | "key" | "at">;
/** Why a request cannot be shown now, and the earliest time at which it might be. */
type Obstacle = { reason: NonNullable<AttentionUse["reason"]>; until: number };

const SECOND = 1000;

const isAsked = ({ outcome }: AttentionUse): boolean => outcome === "asked";
const isAdmitted = (use: AttentionUse): boolean => isAsked(use) || use.outcome === "grouped";
const isNotice = (use: AttentionRequest): boolean => use.class === "security-notice";
const isBudgeted = (terms: AttentionTerms, use: AttentionRequest): boolean =>
  terms["request/classes"].some((name) => name === use.class);
const areEquivalent = (a: AttentionRequest, b: AttentionRequest): boolean => a.class === b.class && a.key === b.key;

/** Uses dated after `now` count too, or setting the clock back would reset the cap. */
const inWindow = (terms: AttentionTerms, ledger: Ledger, now: number): Ledger =>
  ledger.filter(({ at }) => at > now - terms["window/seconds"] * SECOND);

function liveGroups(ledger: Ledger, now: number): AttentionGroup[] {
  const groups = new Map<string, AttentionGroup>();
  for (const use of ledger) {
    const { request, at, deadline, group = request } = use;
    if (isAsked(use) && deadline !== undefined && deadline > now)
      groups.set(request, { group: request, class: use.class, at, deadline, members: [] });
    if (isAdmitted(use)) groups.get(group)?.members.push(request);
  }
  return [...groups.values()];
}

/** When the rolling cap next has room, which is `now` if it has some. */
function roomAt(terms: AttentionTerms, ledger: Ledger, now: number): number {
  const prompts = inWindow(terms, ledger, now).filter((use) => isAsked(use) && isBudgeted(terms, use));
  if (prompts.length < terms["prompts/max"]) return now;
  const newestFirst = prompts.map(({ at }) => at).sort((a, b) => b - a);
  return (newestFirst[terms["prompts/max"] - 1] ?? Infinity) + terms["window/seconds"] * SECOND;
}

/** A notice is shown once in a window, so that a noisy one cannot fill the lane. */
function admitNotice(terms: AttentionTerms, ledger: Ledger, notice: AttentionRequest, now: number): Verdict {
  const shown = inWindow(terms, ledger, now).filter((use) => isNotice(use) && isAsked(use));
  const cover = shown.findLast((use) => areEquivalent(use, notice));
  if (cover) return { outcome: "grouped", group: cover.request, reason: "repeated" };
  const last = shown.at(-1);
  if (last && shown.length >= terms["security/max"])
    return { outcome: "grouped", group: last.request, reason: "exhausted" };
  return { outcome: "asked", group: notice.request };
}

/** Finds a prompt, old or new, for a request that comes while the operator is available. */
function place(terms: AttentionTerms, ledger: Ledger, request: AttentionRequest, now: number): Verdict | Obstacle {
  const groups = liveGroups(ledger, now).filter((group) => group.class === request.class);
  const hasRoom = ({ members }: AttentionGroup): boolean => members.length < terms["group/max-size"];
  const previous = ledger.findLast((use) => isAsked(use) && areEquivalent(use, request));
  const own = groups.find(({ group }) => group === previous?.request);
  if (own && hasRoom(own)) return { outcome: "grouped", group: own.group };

  const room = roomAt(terms, ledger, now);
  const pause = terms["repeat/min-seconds"] * SECOND;
  if (previous && pause > 0 && previous.at + pause > now)
    return { reason: own ? "group-full" : "repeated", until: Math.max(previous.at + pause, room) };
  if (room <= now) return { outcome: "asked", group: request.request };

  const other = terms.overflow === "group" ? groups.findLast(hasRoom) : undefined;
  if (other) return { outcome: "grouped", group: other.group, reason: "exhausted" };
  return { reason: own ? "group-full" : "exhausted", until: room };
}

/** Defers to a time when the operator is available or the budget is over, if the request lives that long. */
function turnAway(terms: AttentionTerms, obstacle: Obstacle, expiresAt: number, budgetExpiresAt: number): Verdict {
  const { reason } = obstacle;
  const rule = reason === "outside-window" ? terms["outside-window"] : terms.overflow;
  if (rule === "deny") return { outcome: "denied", reason };
  const then = obstacle.until === Infinity ? undefined : availability(terms, obstacle.until);
  const until = Math.min(then?.open === false ? then.next : obstacle.until, budgetExpiresAt);
  return until < expiresAt ? { outcome: "deferred", until, reason } : { outcome: "denied", reason };
}

/**
 * Decides how a request reaches the operator, given the last 48 hours of the ledger. The caller appends the answer,
 * unless it is a replay, for which the ledger's own entry comes back.
 */
export function admitRequest(
  terms: AttentionTerms,
  ledger: readonly AttentionUse[],
  request: AttentionRequest,
  now: number,
  budgetExpiresAt: number = Infinity,
): AttentionUse {
  const stored = ledger.find((use) => use.request === request.request && isAdmitted(use));
  if (stored) return stored;

  const use = { request: request.request, class: request.class, key: request.key, at: now };
  if (isNotice(request)) return { ...use, ...admitNotice(terms, ledger, request, now) };

  const { expiresAt = Infinity } = request;
  if (expiresAt <= now) return { ...use, outcome: "denied" };
  if (!isBudgeted(terms, request) || budgetExpiresAt <= now)
    return { ...use, outcome: "asked", ...(expiresAt < Infinity && { deadline: expiresAt }) };

  const refuse = (obstacle: Obstacle): AttentionUse => ({
    ...use,
    ...turnAway(terms, obstacle, expiresAt, budgetExpiresAt),
  });
  const hours = availability(terms, now);
  if (!hours.open) return refuse({ reason: "outside-window", until: hours.next });
  const placed = place(terms, ledger, request, now);
  if (!("outcome" in placed)) return refuse(placed);
  const deadline = Math.min(expiresAt, budgetExpiresAt, now + terms["timeout/seconds"] * SECOND, hours.until);
  return { ...use, ...placed, deadline };
}

export function attentionUsage(terms: AttentionTerms, ledger: readonly AttentionUse[], now: number): AttentionUsage {
  const budgeted = ledger.filter((use) => isBudgeted(terms, use));
  const count = (uses: Ledger, outcome: AttentionUse["outcome"]): number =>
    inWindow(terms, uses, now).filter((use) => use.outcome === outcome).length;
  const notices = ledger.filter(isNotice);
  const prompts = count(budgeted, "asked");
  return {
    prompts,
    remaining: Math.max(0, terms["prompts/max"] - prompts),
    grouped: count(budgeted, "grouped"),
    deferred: count(budgeted, "deferred"),
    denied: count(budgeted, "denied"),
    security: { shown: count(notices, "asked"), counted: count(notices, "grouped") },
    groups: liveGroups(budgeted, now),
  };
}
