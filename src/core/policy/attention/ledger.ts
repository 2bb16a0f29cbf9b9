import { isKind, ok } from "../../contracts/result.ts";
import { serial } from "../../contracts/waiting.ts";
import { instant } from "../../decisions/documents.ts";
import type { AttentionRequest, Rules } from "../../decisions/governor.ts";
import { refuse } from "../../decisions/refusals.ts";
import { FactStream } from "../../journal/stream.ts";
import type { Storage } from "../../ports/storage.ts";
import type { System } from "../../ports/system.ts";
import { AttentionUse, admitRequest } from "./admit.ts";
import type { AttentionTerms } from "./budget.ts";

const DAY = 86_400_000;

type Leave = Awaited<ReturnType<Rules["attend"]>>;

const WHY = {
  "outside-window": "it is outside their hours",
  exhausted: "they have been asked as often as they allow",
  repeated: "they have just been asked the same",
  "group-full": "too many requests like it are waiting",
};

/** Leave to ask is all that a budget can give. */
export function leaveFor({ request, outcome, reason, deadline, group, until }: AttentionUse, source: string): Leave {
  if (outcome === "asked" || outcome === "grouped")
    return ok({ expiresAt: deadline, group: group === request ? undefined : group });
  const [why, deciding] = [
    reason ? WHY[reason] : "its time has passed",
    { boundary: "attention", source, axis: reason },
  ];
  return outcome === "deferred" && until !== undefined
    ? refuse("attention/deferred", `The operator cannot be asked until ${instant(until)}: ${why}.`, {
        ...deciding,
        until,
        retryable: true,
      })
    : refuse("attention/denied", `The operator cannot be asked, so nothing was done: ${why}.`, deciding);
}

/** The use of the operator's attention, by every instance. It is a stream a day, so that only the latest are ever read. */
export class Ledger {
  readonly #storage: Pick<Storage, "read" | "append">;
  readonly #system: System;
  readonly #days = new Map<number, { stream: FactStream<AttentionUse>; uses: AttentionUse[] }>();
  readonly #inTurn = serial();

  constructor(storage: Pick<Storage, "read" | "append">, system: System) {
    this.#storage = storage;
    this.#system = system;
  }

  #day(day: number): { stream: FactStream<AttentionUse>; uses: AttentionUse[] } {
    const uses: AttentionUse[] = [];
    const known = this.#days.get(day) ?? {
      stream: new FactStream(`attention/${day}`, AttentionUse, (use) => uses.push(use)),
      uses,
    };
    this.#days.set(day, known);
    return known;
  }

  async #read(today: number): Promise<AttentionUse[]> {
    for (const day of this.#days.keys()) if (day < today - 2) this.#days.delete(day);
    // Tomorrow's is read too, for an instance whose clock is ahead.
    const days = [today - 2, today - 1, today, today + 1].map((day) => this.#day(day));
    await Promise.all(days.map(({ stream }) => stream.catchUp(this.#storage)));
    return days.flatMap(({ uses }) => uses);
  }

  /** At least the last 48 hours, oldest first. */
  uses(): Promise<AttentionUse[]> {
    return this.#inTurn(() => this.#read(Math.floor(this.#system.now() / DAY)));
  }

  /** Two instances cannot both take the last prompt: the one whose append loses decides again. */
  spend(terms: AttentionTerms, request: AttentionRequest, budgetExpiresAt: number, source: string): Promise<Leave> {
    return this.#inTurn(async (): Promise<Leave> => {
      for (;;) {
        const [now, id] = [this.#system.now(), this.#system.randomId(12)];
        const today = Math.floor(now / DAY);
        const use = admitRequest(terms, await this.#read(today), request, now, budgetExpiresAt);
        const { stream } = this.#day(today);
        const { name, position } = stream;
        const stored = await this.#storage.append({
          id,
          appends: [{ stream: name, position, record: JSON.stringify([use]) }],
        });
        if (stored.ok) return leaveFor(use, source);
        await stream.catchUp(this.#storage);
        // Unless another instance has taken the place, trying again would fail in the same way.
        if (!isKind(stored.problem, "position-moved") || stream.position === position) return stored;
      }
    });
  }
}
