import { unwrap } from "../contracts/result.ts";
import { type Emission, WorkerFact } from "../journal/facts.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Storage } from "../ports/storage.ts";
import { WorkerState } from "../state/worker.ts";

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

/** A worker's facts in order, each with the state that it leads to. It takes no lease and changes nothing. */
export async function* replay(
  storage: Storage,
  { workspace, worker }: WorkerId,
  state = new WorkerState(worker),
): AsyncGenerator<[WorkerFact, WorkerState]> {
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
