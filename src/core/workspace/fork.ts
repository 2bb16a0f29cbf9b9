import { intersection } from "../authority/policy.ts";
import { FencelineError, problem, unwrap } from "../contracts/result.ts";
import type { Moment } from "../journal/facts.ts";
import { WorkerState } from "../state/worker.ts";
import { shareMembers } from "../workers/relay.ts";
import type { Session } from "../workers/session.ts";
import { claimName } from "../workers/team.ts";
import type { Worker } from "../workers/worker.ts";
import { refuseUnknown } from "./terms.ts";

/** Where a new conversation branches off, and its name. */
export interface ForkOptions {
  /** The last turn that the fork remembers, as `loop/turn`. Default: all so far. */
  after?: string;
  /** Default: one made from the conversation's own. */
  name?: string;
}

export type Turn = Omit<Moment, "worker">;

/** A turn that a worker has had, from `loop/turn`. */
export function turnNamed(text: string, { loops }: WorkerState): Turn {
  const [, loop = 0, turn = 0] = (/^(?:log:\/\/\/)?(\d+)\/(\d+)$/.exec(text) ?? []).map(Number);
  if (turn >= 1 && turn <= (loops[loop - 1]?.turns ?? 0)) return { loop, turn };
  const recovery = "Name one as loop/turn, such as 1/3; the log lists them.";
  throw new FencelineError(problem(404, "no-such-turn", `The conversation has no turn ${text}.`, { recovery }));
}

/** A worker as a turn left it, going no further than its first `facts`. A turn that it inherited is its source's. */
async function stateAfter(name: string, moment: Turn, facts: number, session: Session): Promise<WorkerState> {
  const { loop, turn } = moment;
  const isOver = ({ loops, applied }: WorkerState): boolean => {
    const { turns = 0, turn: open } = loops[loop - 1] ?? {};
    return applied === facts || (turns >= turn && !open);
  };
  const { storage, system } = session.services;
  const state = await session.state.stateUntil(name, storage, system, isOver);
  const source = state.applied === 0 ? session.state.workers.get(name)?.fork : undefined;
  return source ? stateAfter(source.worker, moment, source.facts, session) : state;
}

/** Starts a conversation of its own from another's history. Gives its name. */
export async function forkConversation(source: Worker, options: ForkOptions): Promise<string> {
  const { session } = source;
  let { state } = source;
  refuseUnknown(options, ["after", "name"]);
  if (options.after !== undefined) {
    const [moment, facts] = [turnNamed(options.after, state), state.applied];
    await session.journal.commit();
    state = await stateAfter(source.name, moment, facts, session);
  }
  const name = unwrap(claimName(options.name, `${source.name}-fork`, session));
  const { workerBound, worker } = source.authorityOver(undefined);
  const birth = {
    name,
    bound: intersection([workerBound, worker]),
    fork: { worker: state.name, facts: state.applied },
  };
  shareMembers(session.create(birth, new WorkerState(name, state)));
  return name;
}
