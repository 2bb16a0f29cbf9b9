import type { Run, RunOptions, Workspace } from "../../core/api.ts";
import { FencelineError } from "../../core/contracts/result.ts";
import { deferred } from "../../core/contracts/waiting.ts";
import type { Log } from "./log.ts";
import { unavailable } from "./problems.ts";

/** How many of something are under way, up to a limit. */
export class Tally {
  readonly #what: string;
  readonly #limit: number;
  #count = 0;
  #emptied: ReturnType<typeof deferred<void>> | undefined;

  constructor(what: string, limit: number) {
    this.#what = what;
    this.#limit = limit;
  }

  refuseIfFull(): void {
    if (this.#count >= this.#limit)
      throw new FencelineError(
        unavailable("overloaded", `The server has ${this.#limit} ${this.#what}, which is its limit.`),
      );
  }

  /** Counts one more, until the function that it gives is called. */
  add(): () => void {
    this.#count++;
    return () => {
      if (--this.#count === 0) this.#emptied?.resolve();
    };
  }

  async empty(): Promise<void> {
    while (this.#count > 0) {
      this.#emptied = deferred();
      await this.#emptied.promise;
    }
  }
}

/** No connection has to outlast a question, so a loop pauses at one and any instance can take the answer. */
const WATCHING = { pauseToAsk: true, questions: true };

/** The runs that the server has set going. They go on whether or not a client is watching. */
export class Runs {
  readonly tally: Tally;
  readonly #log: Log;

  constructor(limit: number, log: Log) {
    this.tally = new Tally("runs under way", limit);
    this.#log = log;
  }

  /** `childModel` becomes the conversation's preference. */
  async prompt(conversation: Workspace, text: string, options: RunOptions, childModel?: string): Promise<Run> {
    const preferences = childModel === undefined ? undefined : await conversation.preferences();
    if (preferences && preferences.childModel !== childModel)
      await conversation.setPreferences({ ...preferences, childModel });
    this.tally.refuseIfFull();
    return this.#track(conversation, conversation.run(text, { ...options, ...WATCHING }));
  }

  /** Work that was admitted once is never refused. */
  resume(conversation: Workspace): Run {
    return this.#track(conversation, conversation.resume(WATCHING));
  }

  /** Follows a loop that is running, and counted, already. */
  watch(conversation: Workspace): Run {
    return conversation.resume(WATCHING);
  }

  #track({ name: workspace, worker }: Workspace, run: Run): Run {
    const [release, began] = [this.tally.add(), Date.now()];
    void run.result.then(({ status, problem, reason, usage: { costUsd } }) => {
      release();
      const outcome = { status, problem: (problem ?? reason)?.type, costUsd, ms: Date.now() - began };
      this.#log(status >= 500 ? "warn" : "info", "run", { workspace, worker, ...outcome });
    });
    return run;
  }
}
