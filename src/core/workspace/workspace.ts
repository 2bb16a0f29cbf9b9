import { billOf } from "../accounting/bill.ts";
import { type Authority, type CapabilityPolicy, intersection } from "../authority/policy.ts";
import type { Accounting } from "../contracts/accounting.ts";
import { FencelineError, problem, unwrap } from "../contracts/result.ts";
import { VERBS, type Verb, type VerbInput } from "../functionality/definitions.ts";
import type { Ending, Proposal } from "../journal/facts.ts";
import { readSettings } from "../settings/read.ts";
import { type LogRow, logRow } from "../workers/events.ts";
import { pendingProposal } from "../workers/requests.ts";
import { CLIENT, MAIN, type Session } from "../workers/session.ts";
import type { Worker } from "../workers/worker.ts";
import { Allowances } from "./allowances.ts";
import { type ForkOptions, forkConversation } from "./fork.ts";
import type { Handle } from "./handle.ts";
import { LoopRun, type Run } from "./run.ts";
import { clientEquipment, type ResumeOptions, type RunOptions } from "./terms.ts";
import { type UndoOptions, type UndoReport, undo } from "./undo.ts";

/** One task of the conversation. */
export interface LoopSummary extends Partial<Ending> {
  loop: number;
  /** 202 until it has ended. */
  status: number;
  prompts: string[];
  model?: string;
  /** What it is waiting to have decided. */
  proposal?: Proposal;
  /** Its children's requests included. */
  usage: Accounting;
}

export interface WorkerSummary {
  name: string;
  parent?: string;
  /** It has an unfinished loop. */
  live: boolean;
}

/** Each layer over a conversation, and the one policy that they come to. */
export type Capabilities = Omit<Authority, "loop"> & { effective: CapabilityPolicy };

const refusal = (status: number, kind: string, detail: string, recovery?: string): FencelineError =>
  new FencelineError(problem(status, kind, detail, { recovery }));

function capabilitiesOf(worker: Worker): Capabilities {
  const { loop: _loop, ...layers } = worker.authorityOver(undefined);
  return { ...layers, effective: intersection(Object.values(layers)) };
}

/** A durable conversation on one set of files. */
export class Workspace {
  readonly name: string;
  /** The real path of its root, if it is on a disk. */
  readonly root: string | undefined;
  /** The conversation that this object speaks to: `main`, or a fork. */
  readonly worker: string;
  readonly allowances: Allowances;
  readonly #handle: Handle;

  /** @internal */
  constructor(handle: Handle, worker = MAIN) {
    this.name = handle.name;
    this.root = handle.services.root.path;
    this.worker = worker;
    this.allowances = new Allowances(handle.services.root.records);
    this.#handle = handle;
  }

  #holding<T>(work: (worker: Worker, session: Session) => Promise<T> | T): Promise<T> {
    const { session } = this.#handle;
    return session.holding(async () => work(await session.worker(this.worker), session));
  }

  async #looking(name = this.worker): Promise<Worker> {
    const { session } = this.#handle;
    await session.look();
    if (session.state.workers.has(name) || name === MAIN || name === CLIENT) return session.worker(name);
    throw refusal(404, "unknown-worker", `There is no worker named ${name}.`);
  }

  /** Gives the model a task. While a loop is unfinished, the prompt joins it and steers it. */
  run<Output = undefined>(prompt: string, options: RunOptions<Output> = {}): Run<Output> {
    return new LoopRun(this.#handle, this.worker, prompt ?? "", options);
  }

  /** Carries on the unfinished loop. A pending proposal or question is put again, under the same id. */
  resume<Output = undefined>(options: ResumeOptions<Output> = {}): Run<Output> {
    return new LoopRun(this.#handle, this.worker, undefined, options);
  }

  /** Ends the unfinished loop at 499, with every worker below it, whether or not it is running. */
  cancel(): Promise<void> {
    return this.#holding((worker) => worker.cancel());
  }

  /** Runs operations with no model, under the conversation's tools and policy. The caller wrote them, so nothing is proposed. */
  do(text: string): Promise<LogRow[]> {
    return this.#handle.inClientOrder(() =>
      this.#holding(async ({ name: onBehalfOf }, session) => {
        const client = await session.worker(CLIENT);
        await client.cancel(problem(500, "interrupted", "The process that ran this program stopped."));
        await this.#handle.markUsed();
        const { items } = client.state.log;
        const from = items.length;
        const loop = client.queue({
          proposals: "accept",
          effort: session.services.settings.effort,
          maxTurns: -1,
          onBehalfOf,
        });
        client.record({ type: "turn.opened", kind: "operation" });
        client.record({ type: "program", text });
        const stopped = (await client.drive(loop, clientEquipment(session.services))) ?? loop.ending?.problem;
        if (stopped && stopped.status !== 499) throw new FencelineError(stopped);
        return items.slice(from).map(({ row }) => logRow(row));
      }),
    );
  }

  /** Puts back the files that the last loop wrote, or the turns after a given one. What commands did is not undone. */
  undo(options: UndoOptions = {}): Promise<UndoReport> {
    return this.#holding((worker) => undo(worker, options));
  }

  /** A new conversation that remembers this one up to a turn. It shares the files, so with `undo` it is a rewind. */
  fork(options: ForkOptions = {}): Promise<Workspace> {
    return this.#holding(async (worker) => new Workspace(this.#handle, await forkConversation(worker, options)));
  }

  /** Another conversation of this workspace, such as an earlier fork. */
  async conversation(name: string): Promise<Workspace> {
    const worker = await this.#looking(name);
    if (worker.parent || name === CLIENT)
      throw refusal(400, "not-a-conversation", `${name} is not a conversation of its own.`);
    return new Workspace(this.#handle, name);
  }

  /** One of the six verbs on `members`, `skills`, `mcp` or `agents`. A change is refused while the loop is running. */
  manage<V extends Verb>(family: string, verb: V, input?: VerbInput<V>): Promise<unknown> {
    return this.#holding(async ({ functionality: { families, definitions }, isRunning }) => {
      const named = families.find(({ name }) => name === family);
      if (!named || !VERBS.includes(verb)) {
        throw refusal(
          404,
          "unknown-action",
          `There is no ${family} ${verb}.`,
          `The families are ${families.map(({ name }) => name).join(", ")}, and the verbs ${VERBS.join(", ")}.`,
        );
      }
      if (isRunning && verb !== "list" && verb !== "discover")
        throw refusal(409, "busy", "The conversation is at work.", "Try again when its run is over.");
      return unwrap(
        await definitions.perform(named, verb, unwrap(definitions.check(named, verb, input ?? {}, "client")), "client"),
      );
    });
  }

  /** The policies over this conversation, or over one of the workers below it. */
  async capabilities(worker?: string): Promise<Capabilities> {
    return capabilitiesOf(await this.#looking(worker));
  }

  /** Replaces the conversation's own layer, from its next operation on. The others still bind it. */
  setCapabilities(policy: CapabilityPolicy): Promise<Capabilities> {
    return this.#holding((worker) => {
      worker.record({ type: "capabilities", policy: unwrap(readSettings({ capabilities: policy })).capabilities });
      return capabilitiesOf(worker);
    });
  }

  /** Every worker, in order of birth. */
  async workers(): Promise<WorkerSummary[]> {
    const { state } = (await this.#looking()).session;
    return [...state.workers.values()].map(({ name, parent }) => ({ name, parent, live: state.live.has(name) }));
  }

  /** Every row of a worker's log, retired ones included. `client` is the worker that runs `do`. */
  async log(worker?: string): Promise<LogRow[]> {
    return (await this.#looking(worker)).state.log.items.map(({ row }) => logRow(row));
  }

  /** A worker's loops, oldest first. */
  async loops(worker?: string): Promise<LoopSummary[]> {
    const { state } = await this.#looking(worker);
    return state.loops.map(({ number, ending, prompts, terms, requests, delegated }) => ({
      loop: number,
      ...(ending ?? { status: 202, proposal: pendingProposal(state) }),
      prompts: [...prompts],
      model: terms.route?.id,
      usage: billOf([...requests, ...delegated]),
    }));
  }
}
