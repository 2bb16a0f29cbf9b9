import { unwrap } from "../contracts/result.ts";
import { type Emission, WorkerFact } from "../journal/facts.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Storage } from "../ports/storage.ts";
import type { WorkerState } from "../state/worker.ts";
import { WorkspaceState } from "../state/workspace.ts";

/** Which history: everything, one workspace, or one worker. */
export interface HistoryScope {
  workspace?: string;
  worker?: string;
}

export interface WorkerId {
  workspace: string;
  worker: string;
}

export async function workersIn(storage: Storage, scope: HistoryScope): Promise<WorkerId[]> {
  const prefix = scope.workspace === undefined ? "worker/" : streamNames.worker(scope.workspace, "");
  const workers = unwrap(await storage.list(prefix)).map((stream) => {
    const [, workspace = "", worker = ""] = stream.split("/");
    return { workspace, worker };
  });
  return workers.filter(({ worker }) => worker === (scope.worker ?? worker));
}

/** A worker before the first fact of its own. A fork has a history already. */
export async function startOf(storage: Storage, { workspace, worker }: WorkerId): Promise<WorkerState> {
  const state = new WorkspaceState(workspace);
  await state.stream.catchUp(storage);
  return state.inheritance(worker, storage);
}

/** A worker's facts in order, each with the state that it leads to. It takes no lease and changes nothing. */
export async function* replay(
  storage: Storage,
  id: WorkerId,
  start?: WorkerState,
): AsyncGenerator<[WorkerFact, WorkerState]> {
  const [{ workspace, worker }, state] = [id, start ?? (await startOf(storage, id))];
  const stream = new FactStream(streamNames.worker(workspace, worker), WorkerFact, () => {});
  for await (const facts of stream.unread(storage)) {
    for (const fact of facts) {
      state.apply(fact);
      yield [fact, state];
    }
  }
}

/** The model's side of a conversation: what `replayModel` plays back. */
export interface Recording {
  /** The models that wrote the replies. */
  models: string[];
  prompts: string[];
  replies: Emission[];
}

export async function recordingOf(storage: Storage, id: WorkerId): Promise<Recording> {
  const [models, prompts, replies] = [new Set<string>(), [] as string[], [] as Emission[]];
  for await (const [fact] of replay(storage, id)) {
    if (fact.type === "prompt") prompts.push(fact.text);
    if (fact.type !== "response" || !fact.emission) continue;
    models.add(fact.route);
    replies.push(fact.emission);
  }
  return { models: [...models], prompts, replies };
}
