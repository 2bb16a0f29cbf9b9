// Which of a workspace's conversations a command is about. After a rewind or a fork, it is no longer `main`.
import type { Engine, WorkerSummary, Workspace } from "../../core/api.ts";
import type { Flags } from "./flags.ts";
import { earlierWorkspace } from "./invocation.ts";
import { paint, say } from "./terminal.ts";

/** The workspace's conversations, oldest first. The passages of its flows and rooms are among them. */
export const conversationsOf = async (workspace: Workspace): Promise<WorkerSummary[]> =>
  (await workspace.workers()).filter(({ name, parent }) => !parent && name !== "client");

/** Those besides `main` that a person has had. */
async function branchesOf(engine: Engine, workspace: Workspace): Promise<WorkerSummary[]> {
  const others = (await conversationsOf(workspace)).filter(({ name }) => name !== "main");
  const undertakings = others.length > 0 ? await engine.undertakings(workspace) : [];
  const passages = new Set(undertakings.flatMap(({ passages }) => passages.map(({ worker }) => worker)));
  return others.filter(({ name }) => !passages.has(name));
}

async function enter(workspace: Workspace, branch: WorkerSummary | undefined): Promise<Workspace> {
  if (!branch) return workspace;
  say(paint("dim", `branch ${branch.name}`));
  return workspace.conversation(branch.name);
}

export const newestBranch = async (engine: Engine, workspace: Workspace): Promise<Workspace> =>
  enter(workspace, (await branchesOf(engine, workspace)).at(-1));

/** The newest conversation with an unfinished loop, in the named workspace or the root's last. */
export async function unfinishedBranch(engine: Engine, flags: Flags, evenIfHeld: boolean): Promise<Workspace> {
  const liveIn = async (workspace: Workspace): Promise<WorkerSummary | undefined> =>
    (await branchesOf(engine, workspace)).findLast(({ live }) => live);
  // The engine calls a workspace unfinished only if its `main` is.
  const last = flags.workspace
    ? undefined
    : await engine.lastWorkspace(flags.root ?? ".", "conversation", { evenIfHeld });
  const isBranched = last !== undefined && (await liveIn(last)) !== undefined;
  const workspace = await earlierWorkspace(engine, flags, isBranched ? "conversation" : "unfinished", evenIfHeld);
  return enter(workspace, await liveIn(workspace));
}
