// What a client is told of a flow or a room.
import { billOf } from "../../../core/accounting/bill.ts";
import type { LoopSummary, Problem, Undertaking, Workspace } from "../../../core/api.ts";
import { forClient } from "../problems.ts";
import type { Scene } from "./action.ts";
import { brief } from "./history.ts";

/** A passage's key is the id of its loop's prompt. */
export const loopOf = (key: string, loops: LoopSummary[]): LoopSummary | undefined =>
  loops.findLast(({ prompts }) => prompts.some(({ id }) => id === key));

/** Passages run one at a time, so only the last can be unfinished. */
async function standingOf(
  { id, ending, passages }: Undertaking,
  workspace: Workspace,
  { engine, runs }: Scene,
): Promise<{ state: string; reason?: Problem }> {
  if (ending) return { state: "ended" };
  const [last, wasUnderWay] = [passages.at(-1), runs.isUnderWay(workspace, id)];
  const standing = last && (await (await workspace.conversation(last.worker)).standing());
  if (standing?.state === "asking") return { state: "asking" };
  if (wasUnderWay || runs.isUnderWay(workspace, id) || standing?.state === "running") return { state: "running" };
  const reason = standing?.state === "parked" ? standing.reason : runs.whyStopped(workspace, id);
  if (reason) return { state: "stopped", reason: forClient(reason) };
  return { state: (await engine.describe(workspace.name))?.heldElsewhereUntil ? "elsewhere" : "stopped" };
}

/** All but what was said in it. */
export async function outlineOf(undertaking: Undertaking, workspace: Workspace, scene: Scene): Promise<object> {
  const { id, kind, name, at, passages, ending } = undertaking;
  return {
    ...{ id, kind, name, at, passages, status: ending?.status ?? 202 },
    running: scene.runs.isUnderWay(workspace, id),
    ...(await standingOf(undertaking, workspace, scene)),
  };
}

/** A client that gives `after` has the subject already, and that many entries. */
export const saidIn = ({ subject, entries, ending }: Undertaking, after?: number): object => ({
  subject: after === undefined ? subject : undefined,
  entries: entries.slice(after),
  ending: ending && { ...ending, problem: ending.problem && forClient(ending.problem) },
});

/** Its `usage`, and its `passages` with the status and usage of each. */
export async function billsOf({ passages, elsewhere }: Undertaking, workspace: Workspace): Promise<object> {
  const workers = [...new Set(passages.map(({ worker }) => worker))];
  const loops = new Map(await Promise.all(workers.map(async (name) => [name, await workspace.loops(name)] as const)));
  const billed = passages.map(({ key, worker }) => {
    const { status = 202, usage = billOf([]) } = loopOf(key, loops.get(worker) ?? []) ?? {};
    return { key, worker, status, usage };
  });
  return {
    passages: billed.map((passage) => ({ ...passage, usage: brief(passage.usage) })),
    usage: brief(billOf([...billed.flatMap(({ usage }) => usage.requests), ...elsewhere])),
  };
}
