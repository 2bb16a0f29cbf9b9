import * as v from "valibot";
import { instant } from "../../decisions/documents.ts";
import type { RefusalCode } from "../../decisions/refusals.ts";
import type { System } from "../../ports/system.ts";
import { plural } from "../../text/characters.ts";
import { type AttentionUse, admitRequest, attentionUsage } from "../attention/admit.ts";
import { AttentionTerms } from "../attention/budget.ts";
import { availability } from "../attention/windows.ts";
import type { Recorded, RecordedRefusal } from "../audit.ts";
import type { AttentionEntry, DeclarationEntry, NoticeEntry } from "./entries.ts";
import { sourceOf } from "./holdings.ts";
import { instantIfAny } from "./words.ts";

/** These mean that something was altered or forged, or that a producer reached beyond its offer. */
const ALARMING: RefusalCode[] = [
  "offer/digest-mismatch",
  "offer/invocation-mismatch",
  "decision/not-contained",
  "decision/unknown-outcome",
  "package/digest-mismatch",
  "package/signing-authority-untrusted",
  "activation/signature-invalid",
  "activation/operator-binding-missing",
  "activation/challenge-stale",
  "policy/damaged",
];

type Sign = Pick<RecordedRefusal, "at" | "code" | "source">;

/** An advisory producer that overreaches refuses nothing, and is no less hostile. */
export const signsIn = (refusals: readonly Sign[], decisions: readonly Recorded[]): Sign[] =>
  decisions
    .flatMap(({ at, contributions }) =>
      contributions.flatMap(({ ref: source, mode, code }): Sign[] =>
        code && mode === "advisory" ? [{ at, code, source }] : [],
      ),
    )
    .concat(refusals)
    .filter(({ code }) => ALARMING.includes(code))
    .sort((a, b) => a.at - b.at);

function securityLane(terms: AttentionTerms, signs: readonly Sign[], system: System): AttentionEntry["security"] {
  const since = system.now() - terms["window/seconds"] * 1000;
  const recent = signs.filter(({ at }) => at > since);
  const shown: AttentionUse[] = [];
  const notices = new Map<string | undefined, Sign & { key: string; count: number }>();
  for (const [index, sign] of recent.entries()) {
    const key = system.digest(JSON.stringify([sign.code, sign.source])).slice(0, 12);
    const use = admitRequest(terms, shown, { request: String(index), class: "security-notice", key }, sign.at);
    if (use.outcome === "asked") shown.push(use);
    const notice = notices.get(use.group) ?? { ...sign, key, count: 0 };
    notices.set(use.group, { ...notice, count: notice.count + 1 });
  }
  const entries = [...notices.values()].map(({ key, code, source, at, count }): NoticeEntry => {
    const summary = `${code}${source ? ` from ${source}` : ""}${count > 1 ? `, and ${count - 1} more` : ""}`;
    const ref = `notice:${key}`;
    return { kind: "security-notice", ref, name: ref, summary, code, source, count, at: instant(at) };
  });
  return { shown: shown.length, counted: recent.length - shown.length, notices: entries.reverse() };
}

/** The security lane is there with no budget too. `ledger` is absent if it cannot be read. */
export function attentionEntry(
  budget: DeclarationEntry | undefined,
  ledger: readonly AttentionUse[] | undefined,
  signs: readonly Sign[],
  system: System,
): AttentionEntry {
  const [terms, now] = [v.parse(AttentionTerms, budget?.terms ?? {}), system.now()];
  const entry = {
    ...({ kind: "attention", ref: "attention", name: "attention" } as const),
    budget: budget && sourceOf(budget),
    security: securityLane(terms, signs, system),
  };
  if (!budget) return { ...entry, summary: "no budget, so a person may be asked at any time" };
  if (!ledger) return { ...entry, summary: `${budget.summary}; the record of its use cannot be read` };

  const { security: _, ...usage } = attentionUsage(terms, ledger, now);
  const [hours, most, windowSeconds] = [availability(terms, now), terms["prompts/max"], terms["window/seconds"]];
  const until = instantIfAny(hours.open ? hours.until : hours.next);
  const turned = (["grouped", "deferred", "denied"] as const).filter((how) => usage[how] > 0);
  const summary = [
    `${usage.prompts} of ${plural(most, "prompt")} used in ${windowSeconds} s`,
    ...turned.map((how) => `${usage[how]} ${how}`),
    ...(hours.open ? [] : [`outside hours${until ? ` until ${until}` : ""}`]),
  ].join(", ");
  return { ...entry, summary, use: { ...usage, most, windowSeconds, available: hours.open, until } };
}
