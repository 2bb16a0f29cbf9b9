import type { Problem, Result, WorkerSummary } from "../../../../core/api.ts";
import { parseJson } from "../../../../core/contracts/json.ts";
import { done } from "../../../../core/contracts/result.ts";
import { deferred } from "../../../../core/contracts/waiting.ts";
import { Cell } from "../cell.ts";
import { MAIN } from "../route.ts";
import { act, type Input, run, type Subject } from "./client.ts";
import { type Draft, draftAfter } from "./draft.ts";
import type { Reply, Request, Row, ServerEvent, Status } from "./shapes.ts";
import { undertakingChanges } from "./use-undertaking.ts";

const PAGE_ROWS = 100;
/** The least time between two looks, and how long one may be put off while nothing changes. */
const [GAP_MS, QUICK_MS, SLOW_MS] = [100, 500, 10_000];

/** The worker that runs clients' own operations. It has no parent, yet is no thread. */
const CLIENT = "client";

export interface FeedState {
  /** The end of the worker's log, with no gaps. */
  rows: Row[];
  hasEarlier: boolean;
  status?: Status;
  requests: Request[];
  /** Why the last look failed. */
  problem?: Problem;
}

function threadOf(name: string, workers: WorkerSummary[]): string {
  const worker = workers.find((one) => one.name === name);
  if (!worker || name === CLIENT) return MAIN;
  return worker.parent === undefined ? name : threadOf(worker.parent, workers);
}

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Keeps one worker's state current. Events only say when to look: rows and status are always read from the server, so
 * a first visit, a reload, a broken line and another client's work all take the same path.
 */
export class Feed {
  readonly state = new Cell<FeedState>({ rows: [], hasEarlier: false, requests: [] });
  readonly draft = new Cell<Draft>({});
  readonly worker: string;
  readonly subject: Subject;
  readonly #closed = new AbortController();
  #nudged = deferred();
  #streams = 0;
  /** Counts the starts and ends of streams. A status that was asked for before the last of them is out of date. */
  #epoch = 0;
  /** The epoch at which the newest admitted stream was asked for. An older one no longer speaks for the thread. */
  #newest = 0;
  /** The interrupts that were open when the requests were last fetched. */
  #watchedFor = "";
  #isLoaded = false;

  constructor(workspace: string, worker: string) {
    this.worker = worker;
    this.subject = { workspace, thread: worker === MAIN ? MAIN : undefined };
  }

  /** Whether a person can prompt this worker. */
  get isThread(): boolean {
    return this.subject.thread === this.worker;
  }

  /** Follows the worker until the function that it gives is called. */
  open(): () => void {
    const { signal } = this.#closed;
    for (const name of ["focus", "online"]) addEventListener(name, () => this.#nudge(), { signal });
    // A flow or a room that has moved on has started or ended some of the workspace's workers.
    signal.addEventListener(
      "abort",
      undertakingChanges.listen(() => this.#nudge()),
    );
    void this.#keepUp();
    return () => this.#closed.abort();
  }

  /** `id` makes sending the same prompt again harmless. */
  async prompt(text: string, id: string): Promise<Result<unknown>> {
    if (this.#streams === 0 && this.state.value.requests.length === 0)
      return this.#follow({ messages: [{ id, role: "user", content: text }] });
    return act("loop.inject", { prompt: text, id }, this.subject).finally(() => this.#nudge());
  }

  answer(replies: Record<string, Reply>): Promise<Result<void>> {
    return this.#follow({ resume: Object.entries(replies).map(([interruptId, reply]) => ({ interruptId, ...reply })) });
  }

  resume(): Promise<Result<void>> {
    return this.#follow({});
  }

  cancel(): Promise<Result<unknown>> {
    return act("loop.cancel", {}, this.subject).finally(() => this.#nudge());
  }

  /** `onArrival` is called just before the rows are added. */
  async readEarlier(onArrival: () => void): Promise<Result<unknown>> {
    const [first] = this.state.value.rows;
    const page = await act("log.read", { worker: this.worker, before: first?.address, limit: PAGE_ROWS }, this.subject);
    const { rows } = this.state.value;
    if (!page.ok || rows[0] !== first) return page;
    onArrival();
    this.#update({ rows: [...page.value.rows, ...rows], hasEarlier: page.value.previous !== undefined });
    this.#nudge();
    return page;
  }

  #update(change: Partial<FeedState>): void {
    this.state.set({ ...this.state.value, ...change });
  }

  #nudge(): void {
    this.#nudged.resolve();
  }

  async #keepUp(): Promise<void> {
    for (let pause = QUICK_MS; !this.#closed.signal.aborted; ) {
      const [before, nudged] = [this.state.value, deferred()];
      this.#nudged = nudged;
      const looked = await this.#look();
      const problem = looked.ok ? undefined : looked.problem;
      if (problem?.detail !== this.state.value.problem?.detail) this.#update({ problem });
      pause = before === this.state.value ? Math.min(2 * pause, SLOW_MS) : QUICK_MS;
      await Promise.all([sleep(GAP_MS), Promise.race([nudged.promise, sleep(pause)])]);
    }
  }

  async #load(): Promise<Result<void>> {
    if (!this.subject.thread) {
      const listed = await act("workspace.workers", {}, this.subject);
      if (!listed.ok) return listed;
      this.subject.thread = threadOf(this.worker, listed.value.workers);
    }
    const page = await act("log.read", { worker: this.worker, before: "end", limit: PAGE_ROWS }, this.subject);
    if (!page.ok) return page;
    this.#update({ rows: page.value.rows, hasEarlier: page.value.previous !== undefined });
    this.#isLoaded = true;
    return done;
  }

  async #look(): Promise<Result<void>> {
    const loaded = this.#isLoaded ? done : await this.#load();
    if (!loaded.ok) return loaded;
    const { worker, subject } = this;
    const [epoch, draft, { rows: known }] = [this.#epoch, this.draft.value, this.state.value];
    const asked = await act("worker.status", { worker, fromLoop: known[0]?.loop ?? 1 }, subject);
    if (!asked.ok) return asked;

    const [status, added] = [asked.value, [] as Row[]];
    for (let after = known.at(-1)?.address; after !== status.lastRow; after = added.at(-1)?.address) {
      const page = await act("log.read", { worker, after, limit: 1000 }, subject);
      if (!page.ok) return page;
      // Rows past the status would be shown twice, as what it says is still to come.
      const end = page.value.rows.findIndex(({ address }) => address === status.lastRow);
      added.push(...page.value.rows.slice(0, end < 0 ? undefined : end + 1));
      if (!page.value.next) break;
    }
    if (added.length > 0 || JSON.stringify(status) !== JSON.stringify(this.state.value.status))
      this.#update({ status, ...(added.length > 0 && { rows: [...this.state.value.rows, ...added] }) });
    if (draft.isSpent && this.draft.value.isSpent) this.draft.set({ notice: this.draft.value.notice });
    if (epoch === this.#epoch) this.#join(status);
    return done;
  }

  /** Drops the requests that were answered elsewhere, and watches a loop that is at work or has something new to ask. */
  #join({ state, interrupts }: Status): void {
    const { requests } = this.state.value;
    const open = requests.filter(({ id }) => interrupts.includes(id));
    if (open.length < requests.length) this.#update({ requests: open });
    if (this.#streams > 0) return;
    const isBehind = state === "asking" && (open.length === 0 || interrupts.join() !== this.#watchedFor);
    this.#watchedFor = interrupts.join();
    if (state === "running" || isBehind) void this.#follow({ plurnk: { mode: "watch" } });
  }

  /** Resolves once the run has been admitted or refused. Its events are followed from then on. */
  #follow(input: Input): Promise<Result<void>> {
    const [admitted, calls, asked] = [deferred<Result<void>>(), new Map<string, string>(), ++this.#epoch];
    const onEvent = (event: ServerEvent): void => {
      if (event.type === "RUN_STARTED") {
        this.#newest = Math.max(this.#newest, asked);
        if (input.resume) this.#update({ requests: [] });
        admitted.resolve(done);
      }
      if (asked === this.#newest) this.#hear(event, calls);
    };
    this.#streams++;
    void run(this.subject, input, onEvent, this.#closed.signal).then((outcome) => {
      this.#streams--;
      this.#epoch++;
      if (asked === this.#newest) this.draft.set({ ...this.draft.value, notice: undefined, isSpent: true });
      admitted.resolve(outcome);
      // A watch that is refused would otherwise be tried again at once, without end.
      if (outcome.ok || !input.plurnk) this.#nudge();
    });
    return admitted.promise;
  }

  /** `calls` gathers the arguments of one stream's requests for approval, by their interrupts' ids. */
  #hear(event: ServerEvent, calls: Map<string, string>): void {
    const draft = draftAfter(this.draft.value, event, this.worker, this.subject.thread ?? MAIN);
    if (draft !== this.draft.value) this.draft.set(draft);
    if (event.type === "TOOL_CALL_ARGS" && event.toolCallId.startsWith("prop:"))
      calls.set(event.toolCallId, (calls.get(event.toolCallId) ?? "") + event.delta);
    if (event.type === "RUN_FINISHED") {
      const proposalOf = (id: string): Request["proposal"] => parseJson(calls.get(id) ?? "") as Request["proposal"];
      this.#epoch++;
      this.#update({
        requests: event.outcome?.interrupts?.map((one) => ({ ...one, proposal: proposalOf(one.id) })) ?? [],
      });
    }
    const isWriting =
      event.type === "CUSTOM" ? event.name === "plurnk.text" : event.type === "REASONING_MESSAGE_CONTENT";
    if (!isWriting) this.#nudge();
  }
}
