import { type Clock, pacer } from "../contracts/pace.ts";
import { refusal, unwrap } from "../contracts/result.ts";
import { WorkerFact } from "../journal/facts.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Storage } from "../ports/storage.ts";
import type { WorkerState } from "../state/worker.ts";
import { WorkspaceState } from "../state/workspace.ts";

/** Where history is read from, and the clock by which a long read makes way for other work. */
export interface HistorySource {
  storage: Storage;
  system: Clock;
}

/** Which history: everything, one workspace, or one worker. */
export interface HistoryScope {
  workspace?: string;
  worker?: string;
}

export interface WorkerId {
  workspace: string;
  worker: string;
}

/** A worker's history, to be read once. */
export interface PastWorker {
  id: WorkerId;
  /** What its workspace is stored under, which renaming does not change. */
  workspaceId: string;
  /** The worker at the top of its tree. */
  conversation: string;
  /** As it was after the fact that was last read. A fork has a history before its first. */
  state: WorkerState;
  facts: AsyncIterable<WorkerFact>;
}

async function* factsOf(
  stream: string,
  state: WorkerState,
  { storage, system }: HistorySource,
): AsyncGenerator<WorkerFact> {
  for await (const facts of new FactStream(stream, WorkerFact, () => {}).unread(storage, system)) {
    for (const fact of facts) {
      state.apply(fact);
      yield fact;
    }
  }
}

/** The workers in a scope, each workspace's in order of birth. It takes no lease and changes nothing. */
export async function* replay(source: HistorySource, scope: HistoryScope): AsyncGenerator<PastWorker> {
  const { storage, system } = source;
  const pace = pacer(system);
  const prefix = streamNames.workspace("");
  const ids = scope.workspace
    ? [scope.workspace]
    : unwrap(await storage.list(prefix)).map((stream) => stream.slice(prefix.length));
  let isFound = scope.worker === undefined;
  for (const id of ids) {
    const workspace = new WorkspaceState(id);
    await workspace.stream.catchUp(storage, system);
    for (const worker of [...workspace.workers.keys()].filter((name) => name === (scope.worker ?? name))) {
      const state = await workspace.inheritance(worker, storage, system);
      const facts = factsOf(streamNames.worker(id, worker), state, source);
      const conversation = workspace.topOf(worker);
      yield { id: { workspace: workspace.name, worker }, workspaceId: id, conversation, state, facts };
      isFound = true;
      await pace();
    }
  }
  if (!isFound)
    throw refusal(404, "unknown-worker", `There is no worker named ${scope.worker}.`, "Leave it out to get them all.");
}
