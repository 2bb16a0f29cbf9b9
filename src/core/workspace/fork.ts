import { intersection } from "../authority/policy.ts";
import { FencelineError, problem, unwrap } from "../contracts/result.ts";
import { WorkerState } from "../state/worker.ts";
import { shareMembers } from "../workers/relay.ts";
import { claimName } from "../workers/team.ts";
import type { Worker } from "../workers/worker.ts";

export interface ForkOptions {
  /** The last turn that the fork remembers, as `loop/turn`. Default: all so far. */
  after?: string;
  /** Default: one made from the conversation's own. */
  name?: string;
}

/** A turn that a worker has had, from `loop/turn`. */
export function turnNamed(text: string, { loops }: WorkerState): { loop: number; turn: number } {
  const [, loop = 0, turn = 0] = (/^(?:log:\/\/\/)?(\d+)\/(\d+)$/.exec(text) ?? []).map(Number);
  if (turn >= 1 && turn <= (loops[loop - 1]?.turns ?? 0)) return { loop, turn };
  const recovery = "Name one as loop/turn, such as 1/3; the log lists them.";
  throw new FencelineError(problem(404, "no-such-turn", `The conversation has no turn ${text}.`, { recovery }));
}

/** Starts a conversation of its own from another's history. Gives its name. */
export async function forkConversation(
  source: Worker,
  { after, name: asked }: ForkOptions,
  heir = source,
): Promise<string> {
  const { session } = source;
  let { state } = source;
  if (after !== undefined) {
    const { loop, turn } = turnNamed(after, state);
    await session.journal.commit();
    const isOver = ({ loops }: WorkerState): boolean => (loops[loop - 1]?.turns ?? 0) >= turn && !loops[loop - 1]?.turn;
    state = await session.state.stateUntil(source.name, session.services.storage, isOver);
    // The turn is one that the source itself inherited, so the fork is of that ancestor.
    const origin = state.applied === 0 ? session.state.workers.get(source.name)?.fork : undefined;
    if (origin) return forkConversation(await session.worker(origin.worker), { after, name: asked }, heir);
  }
  const name = unwrap(claimName(asked, `${heir.name}-fork`, session));
  const { workerBound, worker } = heir.authorityOver(undefined);
  const birth = {
    name,
    bound: intersection([workerBound, worker]),
    fork: { worker: source.name, facts: state.applied },
  };
  shareMembers(session.create(birth, new WorkerState(name, state)));
  return name;
}
