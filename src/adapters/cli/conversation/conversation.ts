import process from "node:process";
import type { Engine, RequestAccounting, Run, RunOptions, RunResult, Workspace } from "../../../core/api.ts";
import { deferred, serial } from "../../../core/contracts/waiting.ts";
import type { Environment } from "../../system/programs.ts";
import { conversationsOf } from "../branch.ts";
import { EXIT } from "../outcome.ts";
import { errorText, problemText } from "../problems.ts";
import { paint } from "../terminal.ts";
import { Ui } from "../tui/ui.ts";
import * as blocks from "../view/blocks.ts";
import { Status } from "../view/status.ts";
import { inputHistory } from "./history.ts";
import { chooseModel } from "./models.ts";
import { isSlashCommand, runSlashCommand, suggestCommands } from "./slash.ts";
import { Work } from "./work.ts";

const RECALLED_LOOPS = 3;
const UNFINISHED = "/resume carries it on, and /cancel ends it.";

export interface ConversationOptions {
  engine: Engine;
  workspace: Workspace;
  env: Environment;
  /** What the flags ask of every run. */
  terms: RunOptions;
  /** The name of the engine's own model. */
  model?: string;
}

/** The user's side of a workspace: messages start runs or steer them, and slash commands do the rest. */
export class Conversation {
  readonly ui: Ui;
  readonly status = new Status();
  readonly engine: Engine;
  readonly env: Environment;
  workspace: Workspace;
  readonly #defaultModel: string | undefined;
  readonly #exit = deferred<number>();
  /** What is sent while a slash command is at work waits for it. */
  readonly #inTurn = serial();
  #terms: RunOptions;
  #work: Work | undefined;
  #isOccupied = false;

  constructor({ engine, workspace, env, terms, model }: ConversationOptions) {
    [this.engine, this.workspace, this.env, this.#terms, this.#defaultModel] = [engine, workspace, env, terms, model];
    const history = inputHistory(env);
    this.ui = new Ui({
      history: history.entries,
      suggest: suggestCommands,
      submit: (text) => {
        history.add(text);
        this.#attend(() => this.#take(text));
      },
      activity: (size) => this.#work?.activity.rows(size) ?? (this.#isOccupied ? [paint("dim", "One moment…")] : []),
      placeholder: () => (this.#work ? "Type to steer it" : "Give it a task, or / for commands"),
      status: (width) => this.status.line(width),
      stop: () => {
        this.#work?.cancel();
        return this.isWorking;
      },
      quit: (how) => this.quit(how),
    });
  }

  get isWorking(): boolean {
    return this.#work !== undefined;
  }

  /** Holds the terminal until the user leaves. Gives the exit code. */
  async hold(): Promise<number> {
    await this.enter(this.workspace);
    await this.#recall();
    this.ui.open();
    if (!this.status.model) this.#attend(() => chooseModel(this));
    return this.#exit.promise.finally(this.ui.close);
  }

  /** Asked to, it leaves an unfinished loop to be resumed. A second Ctrl-C does not wait for one that is slow to stop. */
  quit(how: "asked" | "interrupted"): void {
    if (how === "interrupted" && (this.#work || this.#isOccupied)) process.exit(EXIT.cancelled);
    this.#exit.resolve(how === "asked" ? EXIT.concluded : EXIT.cancelled);
  }

  /** Every request of the workspace, whichever of its conversations made it. */
  async #requests(): Promise<RequestAccounting[]> {
    const loops = await Promise.all(
      (await conversationsOf(this.workspace)).map(({ name }) => this.workspace.loops(name)),
    );
    return loops.flat().flatMap(({ usage }) => usage.requests);
  }

  async enter(workspace: Workspace): Promise<void> {
    const { model } = this.#terms.model ? {} : await workspace.preferences();
    this.workspace = workspace;
    this.status.reset(await this.#requests());
    this.status.model = model ?? this.#defaultModel;
  }

  /** The conversation's preference now holds, in place of a flag. */
  useModel(name: string): void {
    this.#terms = { ...this.#terms, model: undefined };
    this.status.model = name;
  }

  resume(): void {
    this.#start(this.workspace.resume({ questions: true }));
  }

  async #recall(): Promise<void> {
    const loops = await this.workspace.loops();
    for (const { prompts, content, status } of loops.slice(-RECALLED_LOOPS)) {
      for (const { text } of prompts) this.ui.print(blocks.message(text));
      if (content) this.ui.print(blocks.answer(content));
      if (status === 202) this.ui.print(blocks.remark(`This task is unfinished. ${UNFINISHED}`, "yellow"));
    }
  }

  #attend(job: () => Promise<void>): void {
    void this.#inTurn(async () => {
      this.#isOccupied = true;
      await job().catch((error) => this.ui.print(blocks.remark(errorText(error), "red")));
      this.#isOccupied = false;
      this.ui.refresh();
    });
  }

  async #take(text: string): Promise<void> {
    // A message that joined a loop on its way out would go with it.
    if (this.#work?.activity.isCancelling) await this.#work.result;
    this.ui.print(blocks.message(text));
    if (isSlashCommand(text)) return runSlashCommand(this, text);
    if (this.#work && !this.#work.isOver) return this.#work.steer(text);
    if (!this.status.model) await chooseModel(this);
    if (this.status.model) this.#start(this.workspace.run(text, this.#terms));
    else this.ui.composer.text = text;
  }

  #start(run: Run): void {
    const { ui, status, workspace } = this;
    const work = new Work(run, { ui, status, workspace, policy: "review", terms: this.#terms });
    this.#work = work;
    void work.result.then((result) => {
      if (this.#work === work) this.#work = undefined;
      this.#report(result);
      ui.refresh();
    });
  }

  #report({ status, problem, reason }: RunResult): void {
    if (status === 499) this.ui.print(blocks.spaced(blocks.remark("Cancelled.", "yellow")));
    else if (problem) this.ui.print(blocks.failure(problem));
    else if (reason) this.ui.print(blocks.spaced(blocks.remark(`${problemText(reason)} ${UNFINISHED}`, "yellow")));
  }
}
