import type {
  ProposalEvent,
  ProposalPolicy,
  QuestionEvent,
  Run,
  RunOptions,
  RunResult,
  Workspace,
} from "../../../core/api.ts";
import { deferred, serial } from "../../../core/contracts/waiting.ts";
import { decide, policyOn } from "../answers.ts";
import { errorText } from "../problems.ts";
import type { Ui } from "../tui/ui.ts";
import { Activity, TICK_MS } from "../view/activity.ts";
import * as blocks from "../view/blocks.ts";
import type { Status } from "../view/status.ts";
import { review } from "./approval.ts";
import { fillForm } from "./form.ts";

export interface Setting {
  ui: Ui;
  status: Status;
  workspace: Workspace;
  policy: ProposalPolicy;
  /** The ids of the requests that were pending when the user chose that policy. */
  waiting?: string[];
  /** For prompts that steer, since one of them may come to start a loop. */
  terms: RunOptions;
}

type Request = ProposalEvent | QuestionEvent;

/** One stretch of work on the screen: a run, and those that joined it to steer. */
export class Work {
  readonly activity: Activity;
  readonly #setting: Setting;
  readonly #runs: Run[] = [];
  /** Every request that has come, each with what withdraws it from the screen. */
  readonly #requests = new Map<string, AbortController>();
  readonly #inTurn = serial();
  readonly #done = deferred<RunResult>();
  readonly #ticker: ReturnType<typeof setInterval>;
  #asking: string | undefined;
  #lastResult = "";

  constructor(run: Run, setting: Setting) {
    const { ui, workspace } = setting;
    this.#setting = setting;
    this.activity = new Activity(workspace.worker, (block) => ui.print(block));
    this.#ticker = setInterval(() => ui.refresh(), TICK_MS);
    void this.#follow(run);
  }

  /** That of the last run to end. Answers have been shown by then; failures have not. */
  get result(): Promise<RunResult> {
    return this.#done.promise;
  }

  get isOver(): boolean {
    return this.#runs.length === 0;
  }

  /** If the loop ends before it has seen the prompt, the prompt starts the next one, and that is followed too. */
  steer(prompt: string): void {
    void this.#follow(this.#setting.workspace.run(prompt, this.#setting.terms));
  }

  cancel(): void {
    this.activity.isCancelling = true;
    this.#withdrawAll();
    for (const run of this.#runs) void run.cancel().catch((error) => this.#complain(error));
  }

  #complain(error: unknown): void {
    this.#setting.ui.print(blocks.remark(errorText(error), "red"));
  }

  #withdrawAll(): void {
    for (const request of this.#requests.values()) request.abort();
  }

  /** Every run on a loop gets its events, so only the newest one's are shown. */
  async #follow(run: Run): Promise<void> {
    const { ui, status, workspace } = this.#setting;
    this.#runs.push(run);
    for await (const event of run) {
      if (event.type === "end") this.#end(run, event.result);
      else if (event.type === "proposal" || event.type === "question") this.#put(event);
      else if (run === this.#runs.at(-1)) {
        status.take(event, workspace.worker);
        this.activity.take(event);
        if (event.type === "row") void this.#withdrawIfOver();
      }
      ui.refresh();
    }
  }

  #end(run: Run, result: RunResult): void {
    const { ui } = this.#setting;
    const isNews = JSON.stringify(result) !== this.#lastResult;
    this.#lastResult = JSON.stringify(result);
    this.#runs.splice(this.#runs.indexOf(run), 1);
    if (this.isOver) this.activity.finish();
    if (isNews && result.content) ui.print(blocks.answer(result.content));
    if (!this.isOver) {
      if (isNews && result.problem && result.status !== 499) void this.#reportIfOutlived(result);
      return;
    }
    clearInterval(this.#ticker);
    this.#withdrawAll();
    void this.#inTurn(async () => this.#done.resolve(result));
  }

  /** Runs on one loop end together, and the caller reports that failure. One that the others outlive is said here. */
  async #reportIfOutlived({ problem }: RunResult): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, TICK_MS));
    if (problem && !this.isOver) this.#setting.ui.print(blocks.failure(problem));
  }

  /** A request can time out, or go with the command that made it, while it is on the screen. */
  async #withdrawIfOver(): Promise<void> {
    const id = this.#asking;
    const pending = id && (await this.#setting.workspace.pending().catch(() => undefined));
    if (id && pending && !pending.some((request) => request.id === id)) this.#requests.get(id)?.abort();
  }

  #put(request: Request): void {
    if (this.#requests.has(request.id)) return;
    const withdrawal = new AbortController();
    this.#requests.set(request.id, withdrawal);
    void this.#inTurn(() => this.#ask(request, withdrawal.signal)).catch((error) => {
      this.#complain(error);
      this.cancel();
    });
  }

  async #ask(request: Request, over: AbortSignal): Promise<void> {
    const { ui, workspace, policy, waiting } = this.#setting;
    const child = request.worker === workspace.worker ? undefined : request.worker;
    if (over.aborted) return;
    this.#asking = request.id;
    if (request.type === "question") await fillForm(request, { ui, child, over });
    else if (policyOn(request, policy, waiting) === "review")
      await review(request, { ui, allowances: workspace.allowances, child, over });
    else {
      ui.print(blocks.proposal(request, child));
      await decide(request, policy, over);
    }
    this.#asking = undefined;
  }
}
