import { useEffect, useState } from "preact/hooks";
import type { Problem } from "../../../../core/api.ts";
import { deferred } from "../../../../core/contracts/waiting.ts";
import { Cell } from "../cell.ts";
import { act } from "./client.ts";
import type { Account } from "./shapes.ts";

const [RUNNING_MS, WAITING_MS] = [500, 3_000];

/** Goes up when the flow or room on show has moved on, so that lists of them can keep up. */
export const undertakingChanges = new Cell(0);

interface Followed {
  account?: Account;
  /** Why the last look failed. */
  problem?: Problem;
  lookNow?(): void;
}

const stageOf = (account?: Account): string => [account?.state, account?.passages.length].join();

/** Keeps up with a flow or a room until it has ended. Each look asks only for the entries that it lacks. */
export function useUndertaking(workspace: string | undefined, id: string): Followed {
  const [followed, setFollowed] = useState<Followed>({});
  useEffect(() => {
    let [isOpen, due] = [true, deferred()];
    const lookNow = (): void => due.resolve();
    async function keepUp(): Promise<void> {
      for (let account: Account | undefined; isOpen && !account?.ending; await due.promise) {
        due = deferred();
        const [known, read] = [
          account,
          await act("undertaking.read", { id, after: account?.entries.length }, { workspace }),
        ];
        if (!isOpen) return;
        if (read.ok) {
          const { subject = known?.subject, entries } = read.value;
          account = { ...read.value, subject, entries: [...(known?.entries ?? []), ...entries] };
        }
        setFollowed({ account, problem: read.ok ? undefined : read.problem, lookNow });
        if (stageOf(account) !== stageOf(known)) undertakingChanges.set(undertakingChanges.value + 1);
        setTimeout(due.resolve, read.ok && account?.state === "running" && !document.hidden ? RUNNING_MS : WAITING_MS);
      }
    }
    void keepUp();
    return () => {
      isOpen = false;
    };
  }, [workspace, id]);
  return followed;
}
