import { admit, intersection } from "../authority/policy.ts";
import { done, fail, ok, type Problem, problem, type Result } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import type { Purpose } from "../decisions/governor.ts";
import type { Delegation, OwnBranch, Payer, Shape, Team } from "../effects/context.ts";
import type { LoopTerms } from "../journal/facts.ts";
import type { Equipment } from "../loop/context.ts";
import { stored } from "../models/routes.ts";
import { sizeOf } from "../settings/limits.ts";
import { limitOf } from "../settings/settings.ts";
import type { Loop } from "../state/loop.ts";
import { WorkerState } from "../state/worker.ts";
import { shareMembers } from "./relay.ts";
import { CLIENT, MAIN, type Session } from "./session.ts";
import { branchingOf } from "./switchyard.ts";
import type { Worker } from "./worker.ts";

const NAME_LENGTH = 63;
const NAME = /^[A-Za-z0-9][\w-]{0,62}$/;

/** The name asked for if it is free, or else the first free one after `stem`. */
export function claimName(asked: string | undefined, stem: string, { state: { workers } }: Session): Result<string> {
  if (asked === undefined) {
    const numbered = (number: number): string => `${stem.slice(0, NAME_LENGTH - `-${number}`.length)}-${number}`;
    let number = 1;
    while (workers.has(numbered(number))) number++;
    return ok(numbered(number));
  }
  if (typeof asked !== "string" || !NAME.test(asked) || asked === "plurnk" || asked === "commons") {
    return fail(400, "bad-name", `${asked} cannot name a worker.`, {
      recovery: "Use up to 63 letters, digits, _ and -, as in worker://auditor.",
    });
  }
  const isTaken = workers.has(asked) || asked === MAIN || asked === CLIENT;
  return isTaken
    ? fail(409, "name-taken", `There is already a worker named ${asked}.`, {
        recovery: "SEND to it, or choose another name.",
      })
    : ok(asked);
}

/** Cancels whatever is live below a worker. A message may start a loop meanwhile, so it looks again until none is left. */
async function dismiss({ name, session }: Worker, reason: Problem): Promise<void> {
  for (let live = session.state.liveBelow(name); live.length > 0; live = session.state.liveBelow(name)) {
    await Promise.all(live.map(async (other) => (await session.worker(other)).cancel(reason)));
  }
}

const SHAPED = ["maxChildren", "maxDepth", "maxTurns", "maxCostUsd"] as const;

/** What policy took from a child stays taken when a message sets it going again, whoever sends it. */
function reshaped({ state }: Worker, { terms: own }: Loop, { limits, capabilities }: Shape): Shape {
  const last = state.loops.at(-1)?.terms;
  const kept = SHAPED.filter((name) => last?.shaped?.includes(name)).map((name) => {
    const values = [last?.[name], own[name], limits[name]];
    return [name, values.reduce((least, value) => (sizeOf(name, value) < sizeOf(name, least) ? value : least))];
  });
  return { limits: { ...limits, ...Object.fromEntries(kept) }, capabilities };
}

/** The other workers, as one loop of one worker deals with them. */
export class WorkerTeam implements Team {
  readonly #worker: Worker;
  readonly #loop: Loop;
  readonly #equipment: Equipment;
  readonly #signal: AbortSignal;

  constructor(worker: Worker, loop: Loop, equipment: Equipment, signal: AbortSignal) {
    this.#worker = worker;
    this.#loop = loop;
    this.#equipment = equipment;
    this.#signal = signal;
  }

  get parent(): string | undefined {
    return this.#worker.supervisor?.name;
  }

  get children(): string[] {
    const { state } = this.#worker.session;
    return [...state.live].filter((name) => state.supervisorOf(name) === this.#worker.name);
  }

  get payers(): Payer[] {
    const payers = [{ loop: this.#loop, rules: this.#worker.rulesOver(this.#loop) }];
    for (let above = this.#worker.supervisor; above?.state.loop; above = above.supervisor)
      payers.unshift({ loop: above.state.loop, rules: above.rulesOver(above.state.loop) });
    return payers;
  }

  get depth(): number {
    return this.#worker.session.state.ancestorsOf(this.#worker.name).length;
  }

  get purpose(): Purpose {
    return this.#worker.purposeOf(this.#loop);
  }

  get branch(): OwnBranch | undefined {
    return this.#worker.session.branches.of(this.#worker);
  }

  /** The terms of a loop that this one causes. It can do no more than this one could at that moment. */
  #delegatedTerms(shape: Shape): Result<LoopTerms> {
    const { settings } = this.#worker.session.services;
    const [route] = this.#equipment.childRoutes;
    if (!route || !this.#loop.terms.route)
      return fail(501, "needs-a-model", "Only a model's loop can set a worker going.", { recovery: "Use `run`." });
    if (this.#worker.session.state.live.size >= limitOf(settings.maxLiveWorkers)) {
      return fail(508, "too-many-workers", `${settings.maxLiveWorkers} workers are at work, which is the limit.`, {
        recovery: "WAIT for one to finish.",
      });
    }
    const { effort, proposals, maxTurns, maxChildren, maxDepth, canAsk, grant, room, shaped = [] } = this.#loop.terms;
    const capabilities = intersection([...Object.values(this.#worker.layersOver(this.#loop)), shape.capabilities]);
    const inherited = { route: stored(route), effort, proposals, maxTurns, maxChildren, maxDepth, canAsk, grant, room };
    const lowered = [...new Set([...shaped, ...Object.keys(shape.limits)])];
    return ok({ ...inherited, ...shape.limits, capabilities, shaped: lowered.length > 0 ? lowered : undefined });
  }

  #mayBranch(operation: "WORK" | "FORK"): Result<unknown> {
    const { services, state } = this.#worker.session;
    const recovery = "Leave the option out.";
    if (!services.settings.branchDelegation)
      return fail(501, "branch-delegation-disabled", "This engine gives children no branches of their own.", {
        recovery,
      });
    if (state.batches[0]?.origin)
      return fail(409, "already-on-branch", "The checkout is already on a child's branch.", { recovery });
    // Checking out a branch writes to the repository.
    const admitted = admit(this.#worker.authorityOver(this.#loop), { operation, access: "mutate", scheme: "file" });
    return admitted.ok ? branchingOf(services) : admitted;
  }

  spawn({ name: asked, task, forks, branch, shape }: Delegation): Result<string> {
    const { name: parent, session, state } = this.#worker;
    const allowed = branch === undefined ? done : this.#mayBranch(forks ? "FORK" : "WORK");
    if (!allowed.ok) return allowed;
    const [name, terms] = [claimName(asked, forks ? `${parent}-fork` : "worker", session), this.#delegatedTerms(shape)];
    if (!name.ok) return name;
    if (!terms.ok) return terms;

    const birth = {
      name: name.value,
      parent,
      bound: terms.value.capabilities,
      fork: forks ? { worker: parent, facts: state.applied } : undefined,
    };
    const child = session.create(birth, new WorkerState(name.value, forks ? state : undefined));
    this.#worker.record({ type: "spawned", worker: child.name });
    if (branch !== undefined) session.record({ type: "branch.queued", worker: child.name, parent, branch });
    if (forks) shareMembers(child);
    else for (const definition of state.definitions.values()) child.record(definition);
    child.prompt(child.queue({ ...terms.value, capabilities: undefined }), task, parent);
    child.work(this.#equipment);
    return name;
  }

  /** A client's program belongs to the conversation that it runs for. */
  #colleague(name: string): Result<Worker> {
    const worker = this.#worker.session.loaded.get(name);
    return worker && worker.top.name === (this.#loop.terms.onBehalfOf ?? this.#worker.top.name)
      ? ok(worker)
      : fail(403, "not-yours", `worker://${name} is part of another conversation.`);
  }

  depthOfFinished(name: string): number | undefined {
    const colleague = this.#colleague(name);
    const hasFinished = colleague.ok && colleague.value.parent && !colleague.value.state.loop;
    return hasFinished ? this.#worker.session.state.ancestorsOf(name).length : undefined;
  }

  message(name: string, text: string, shape: Shape = { limits: {}, capabilities: {} }): Result<void> {
    const colleague = this.#colleague(name);
    if (!colleague.ok) return colleague;
    const recipient = colleague.value;
    if (recipient === this.#worker)
      return fail(400, "not-a-recipient", "That is this worker.", { recovery: "NOTE keeps a thought." });
    if (recipient.state.loop) return ok(recipient.prompt(recipient.state.loop, text, this.#worker.name));
    if (!recipient.parent) return fail(409, "conversation-over", `worker://${name} has finished.`);

    const terms = this.#delegatedTerms(reshaped(recipient, this.#loop, shape));
    if (!terms.ok) return terms;
    this.#worker.record({ type: "spawned", worker: name });
    recipient.prompt(recipient.queue(terms.value), text, this.#worker.name);
    recipient.work(this.#equipment);
    return done;
  }

  async cancel(name: string): Promise<Result<void>> {
    const colleague = this.#colleague(name);
    const { name: by, session } = this.#worker;
    if (!colleague.ok) return colleague;
    if (session.state.ancestorsOf(by).includes(name))
      return fail(403, "not-yours", `worker://${name} is above this worker.`);
    const reason = problem(499, "cancelled", `It was stopped by worker://${by}.`, { by });
    const cancelled = colleague.value.cancel(reason).then(() => dismiss(colleague.value, reason));
    session.holdUntil(cancelled);
    // Two workers may be cancelling each other, so neither waits past its own end.
    await waitFor(cancelled, Infinity, session.services.system, this.#signal);
    return done;
  }

  dismiss(): Promise<void> {
    const by = this.#worker.name;
    return dismiss(
      this.#worker,
      problem(499, "cancelled", `It was stopped because the loop of worker://${by} ended.`, { by }),
    );
  }
}
