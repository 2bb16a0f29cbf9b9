import type { LogRow, Notice, RunEvent } from "../../../core/api.ts";
import { plural } from "../../../core/text/characters.ts";
import { isReply, isRoutine, noticeText } from "../progress.ts";
import { paint } from "../terminal.ts";
import { wrapUnder } from "../tui/layout.ts";
import type { Size } from "../tui/screen.ts";
import type { Block } from "../tui/ui.ts";
import { answer, operation, output, remark, spaced, speaker, thought, titleOf } from "./blocks.ts";
import { preview } from "./preview.ts";
import { gauge } from "./status.ts";

export const TICK_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const [LIVE_ROWS, OUTPUT_ROWS, KEPT_CHARS] = [16, 4, 4_000];
/** Drawing a long response takes at most this share of the time. */
const PREVIEW_SHARE = 0.1;
/** A response is reported with its turn's rows, so after this much silence a slow operation may be what is at work. */
const SILENCE_MS = 2_000;

interface Command {
  row: LogRow;
  worker?: string;
  tail: string;
}

const seconds = (ms: number): string => {
  const whole = Math.max(0, Math.floor(ms / 1000));
  return whole < 60 ? `${whole}s` : `${Math.floor(whole / 60)}m ${whole % 60}s`;
};

/** Turns a run's events into scrollback, and keeps what is still under way for the live area. */
export class Activity {
  readonly #conversation: string;
  readonly #print: (block: Block) => void;
  readonly #since = Date.now();
  /** By worker and the address of the row that started them. */
  readonly #commands = new Map<string, Command>();
  readonly #children = new Set<string>();
  #reasoning = "";
  #text = "";
  #preview = { rows: [] as string[], of: "", staleAt: 0 };
  #heardAt = 0;
  #lead = "";
  #lastSource = "";
  /** What it is doing that a notice told of, until the next event. */
  #progress: (() => string) | undefined;
  isCancelling = false;

  constructor(conversation: string, print: (block: Block) => void) {
    this.#conversation = conversation;
    this.#print = print;
  }

  take(event: RunEvent): void {
    if (event.type === "dropped") this.#print(remark(`${plural(event.count, "event")} came too fast to be shown.`));
    if (!("worker" in event)) return;
    const child = event.worker === this.#conversation ? undefined : event.worker;
    if (!child && (event.type === "text" || event.type === "reasoning")) this.#heardAt = Date.now();
    if (event.type !== "output") this.#progress = undefined;
    if (event.type === "row") this.#takeRow(event.row, child);
    else if (event.type === "notice") this.#takeNotice(event.notice, child);
    else if (event.type === "output") {
      for (const command of this.#commands.values())
        if (command.worker === child && command.row.facts?.stream === event.stream)
          command.tail = (command.tail + event.text).slice(-KEPT_CHARS);
    } else if (child) {
      if (event.type === "turn") this.#children.add(child);
      if (event.type === "response") this.#children.delete(child);
    } else if (event.type === "reasoning") this.#reasoning += event.text;
    else if (event.type === "text") {
      this.#keepReasoning();
      this.#text += event.text;
    } else if (event.type === "response") this.#keepResponse(event.problem === undefined);
    else if (event.type === "outside") this.#say(event.text.trim().replace(this.#lead, ""));
  }

  #say(prose: string): void {
    if (prose.trim()) this.#print(answer(prose));
  }

  #keepReasoning(): void {
    const text = this.#reasoning;
    if (text.trim()) this.#print(spaced((width) => thought(text, width)));
    this.#reasoning = "";
  }

  /** Prose is reported after the turn's rows, so what leads up to them is shown ahead of that. */
  #keepResponse(isWhole: boolean): void {
    this.#keepReasoning();
    this.#lead = isWhole ? this.#text.slice(0, Math.max(0, this.#text.search(/^ {0,3}(```|~~~)/m))).trim() : "";
    this.#say(this.#lead);
    [this.#text, this.#preview] = ["", { rows: [], of: "", staleAt: 0 }];
  }

  /** A command is shown once, with its result. Each channel that it wrote to has a row. */
  #takeRow(row: LogRow, worker?: string): void {
    const { stream, source, terminal } = row.facts ?? {};
    // A question has had its form, and a wait has the spinner.
    const isPlain = ["WAIT", "question"].includes(row.op) || String(source).endsWith("/question");
    if (isRoutine(row) || (isPlain && !row.problem)) return;
    const key = `${worker} ${source ?? row.address}`;
    const started = this.#commands.get(key);
    if (isReply(row)) this.#print(answer(`${worker ? `**${worker}:** ` : ""}${row.body?.text ?? ""}`));
    else if (stream && !source && !row.problem) this.#commands.set(key, { row, worker, tail: "" });
    else if (!source) this.#print(operation(row, worker));
    else if (terminal || !started) {
      if (key !== this.#lastSource) this.#print(operation(started?.row ?? row, worker, row));
      this.#print((width) => output(row.body?.text ?? "", width));
      this.#commands.delete(key);
      this.#lastSource = key;
    }
  }

  #takeNotice(notice: Notice, worker?: string): void {
    const { kind, level, indexed, total, waitMs } = notice;
    if (kind === "indexing") {
      this.#progress = () => `Indexing ${gauge(Number(indexed) / (Number(total) || 1), 12)} ${indexed} of ${total}`;
      return;
    }
    const until = Date.now() + Number(waitMs);
    if (kind === "provider_unavailable")
      this.#progress = () =>
        until > Date.now() ? `Trying again in ${seconds(until + 999 - Date.now())}` : "Trying again";
    const text = noticeText(notice);
    if (text)
      this.#print((width) => wrapUnder(level === "info" ? "  " : paint("yellow", "! "), speaker(worker) + text, width));
  }

  /** The loop is over, so whatever was left running has been stopped. */
  finish(): void {
    this.#keepResponse(false);
    for (const { row, worker, tail } of this.#commands.values()) {
      const title = `${titleOf(row, worker)}  ${paint("dim", "no result")}`;
      this.#print((width) => [...wrapUnder(paint("dim", "■ "), title, width), ...output(tail, width)]);
    }
    this.#commands.clear();
  }

  #previewRows(width: number): string[] {
    const [of, began] = [`${width} ${this.#text.length}`, performance.now()];
    if (of !== this.#preview.of && began >= this.#preview.staleAt) {
      const rows = preview(this.#text, width);
      this.#preview = { rows, of, staleAt: began + (performance.now() - began) / PREVIEW_SHARE };
    }
    return this.#preview.rows;
  }

  #doing(): string {
    if (this.isCancelling) return "Cancelling";
    if (this.#progress) return this.#progress();
    if ((this.#text || this.#reasoning) && Date.now() - this.#heardAt < SILENCE_MS)
      return this.#text ? "Writing" : "Thinking";
    return this.#children.size > 0 ? `Waiting for ${speaker([...this.#children].join(", ")).trimEnd()}` : "Working";
  }

  rows({ width, height }: Size): string[] {
    const elapsed = Date.now() - this.#since;
    const spinner = paint("cyan", SPINNER[Math.floor(elapsed / TICK_MS) % SPINNER.length] ?? "");
    const rows = [
      ...[...this.#commands.values()].flatMap(({ row, worker, tail }) => [
        `${paint("cyan", "●")} ${titleOf(row, worker)}`,
        ...output(tail.trimEnd().split("\n").slice(-OUTPUT_ROWS).join("\n"), width),
      ]),
      ...(this.#reasoning ? thought(this.#reasoning.slice(-KEPT_CHARS), width) : []),
      ...(this.#text ? this.#previewRows(width) : []),
      `${spinner} ${this.#doing()} ${paint("dim", `(${seconds(elapsed)} · Ctrl-C cancels)`)}`,
    ];
    return rows.slice(-Math.min(height, LIVE_ROWS));
  }
}
