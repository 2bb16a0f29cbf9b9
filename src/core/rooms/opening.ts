import { type Failure, ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import type { Stage } from "../undertakings/stage.ts";
import type { Charter } from "./charter.ts";
import { candidateOf, type Definition, idOf } from "./definition.ts";
import type { Opened, Ruling } from "./record.ts";
import { CHAIR, entriesFor } from "./roles.ts";

/** What a refusal says of the hook that led to it. */
export const decidedBy = (boundary: string, ruling: Ruling) =>
  ruling.source === "operator"
    ? { boundary, source: ruling.producers[0]?.ref, invocation: ruling.invocation, offer: ruling.offer }
    : { boundary };

function notAllowed(verdict: "defer" | "deny", ruling: Ruling): Failure {
  const deciding = decidedBy("admit-participant", ruling);
  if (verdict === "deny") return refuse("decision/denied", "Policy does not let this room open.", deciding);
  const { problem } = refuse("decision/denied", "Policy does not let this room open yet.", deciding);
  return { ok: false, problem: { ...problem, status: 202, retryable: true } };
}

/** Decides who takes part, and binds the entries that they will speak under. */
export async function openRoom(room: Definition, stage: Stage, charter: Charter): Promise<Result<Opened>> {
  const candidates = room.participants.map(candidateOf);
  const asked = await charter.ask("admit-participant", { candidates, context: { round: 0, turn: 0 } });
  if (!asked.ok) return asked;
  const { outcome, ruling } = asked.value;
  if (outcome && outcome.verdict !== "allow") return notAllowed(outcome.verdict, ruling);

  const admitted = room.participants.filter((one) => outcome?.["candidate/ids"].includes(idOf(one)) ?? true);
  if (admitted.length < 2 || !admitted.some(({ role }) => role === CHAIR))
    return refuse("room/no-quorum", "A room needs its chair and one other, and policy has not admitted them.", {
      ...decidedBy("admit-participant", ruling),
      axis: "participants",
    });
  const seats: Opened["seats"] = [];
  for (const participant of admitted) {
    const entries = entriesFor(participant, charter.repertoire);
    if (!entries.ok) return entries;
    seats.push({ participant: idOf(participant), entries: entries.value.map(({ binding }) => binding) });
  }
  const limits = stage.remainder();
  if (!limits.ok) return limits;
  const expiresAt = stage.system.now() + room["expires-after-ms"];
  return ok({ is: "opened", seats, limits: limits.value, expiresAt, ruling, generations: charter.generations });
}
