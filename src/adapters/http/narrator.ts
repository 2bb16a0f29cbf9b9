import type { LogRow, RunEvent } from "../../core/api.ts";
import { callEvents, isByModel, partOf, tailOf, textEvents, wireRow } from "./messages.ts";
import { type AguiEvent, custom } from "./stream.ts";

const TAIL_CHARS = 2_000;

type Moment = Pick<LogRow, "loop" | "turn"> & { sequence?: number };

const isBefore = (a: Moment, b: Moment): boolean =>
  (a.loop - b.loop || a.turn - b.turn || (a.sequence ?? Infinity) - (b.sequence ?? Infinity)) < 0;

const gauges = (values: Record<string, unknown>): AguiEvent => ({
  type: "STATE_DELTA",
  delta: Object.entries(values).map(([name, value]) => ({ op: "add", path: `/plurnk/${name}`, value: value ?? null })),
});

/** Tells one conversation's events as AG-UI's. It gives each of the conversation's rows once, however often it is shown it. */
export class Narrator {
  readonly #worker: string;
  /** The ids of the words that the client has. It would append them to themselves. */
  readonly #heard: ReadonlySet<string>;
  /** The end of each command's output, by its activity's id. */
  readonly #tails = new Map<string, string>();
  #last: Moment;
  #step: string | undefined;
  #reasoning: string | undefined;

  /** `last` is the last row that the client is not to be given. */
  constructor(worker: string, last: LogRow | undefined, heard: ReadonlySet<string>) {
    this.#worker = worker;
    this.#last = last ?? { loop: 0, turn: 0 };
    this.#heard = heard;
  }

  tell(event: RunEvent): AguiEvent[] {
    const isOwn = "worker" in event && event.worker === this.#worker;
    switch (event.type) {
      case "row":
        return isOwn ? this.row(event.row) : this.#rowEvents(event.worker, event.row);
      case "turn":
        return isOwn && isBefore(this.#last, event)
          ? [...this.#enter(event), gauges({ weight: event.weight, budget: event.budget })]
          : [];
      case "reasoning":
        return isOwn && event.text ? this.#reason(event.text) : [];
      case "response":
        return isOwn ? this.#endReasoning() : [];
      case "text":
      case "outside":
        return event.text ? [custom(event.type, { worker: event.worker, text: event.text })] : [];
      case "notice":
        return [custom("notice", { worker: event.worker, notice: event.notice })];
      case "output": {
        const { worker, stream, channel, text } = event;
        return [custom("stream", { worker, stream, channel, text }), this.#activity(worker, stream, text)];
      }
      case "dropped":
        return [custom("dropped", { count: event.count })];
      default:
        return [];
    }
  }

  /** One of the conversation's own rows. */
  row(row: LogRow): AguiEvent[] {
    if (row.op === "ops" || !isBefore(this.#last, row)) return [];
    this.#last = row;
    const part = partOf(row);
    const words = part && "text" in part && !this.#heard.has(row.address) ? textEvents(row.address, part.text) : [];
    return [
      ...this.#endReasoning(),
      ...this.#enter(row),
      ...this.#rowEvents(this.#worker, row),
      ...(part && "call" in part ? callEvents(part.call) : words),
      gauges({ lastRow: row.address }),
    ];
  }

  /** Closes whatever is open. */
  close(): AguiEvent[] {
    const stepName = this.#step;
    this.#step = undefined;
    return [...this.#endReasoning(), ...(stepName ? [{ type: "STEP_FINISHED", stepName }] : [])];
  }

  #enter({ loop, turn }: Moment): AguiEvent[] {
    const stepName = `${loop}/${turn}`;
    if (stepName === this.#step) return [];
    const closing = this.close();
    this.#step = stepName;
    return [...closing, { type: "STEP_STARTED", stepName }];
  }

  #rowEvents(worker: string, row: LogRow): AguiEvent[] {
    const { address, facts, operands: [output = ""] = [], status, body } = row;
    const stream = output.replace(/#.*/, "");
    const unseen = this.#tails.has(`${worker} ${stream}`) ? "" : (body?.text ?? "");
    return [
      custom("row", { worker, row: wireRow(row) }),
      ...(isByModel(row) ? [] : [custom("ambient", { worker, address, origin: row.origin })]),
      ...(facts?.terminal ? [this.#activity(worker, stream, unseen, { status, exitCode: facts.exitCode })] : []),
    ];
  }

  #activity(worker: string, stream: string, more: string, end: object = { status: 102 }): AguiEvent {
    const messageId = `${worker} ${stream}`;
    const tail = tailOf((this.#tails.get(messageId) ?? "") + more, TAIL_CHARS);
    this.#tails.set(messageId, tail);
    return {
      type: "ACTIVITY_SNAPSHOT",
      messageId,
      activityType: "plurnk.stream",
      content: { worker, stream, tail, ...end },
    };
  }

  #reason(delta: string): AguiEvent[] {
    const messageId = this.#reasoning ?? crypto.randomUUID();
    const opening = [
      { type: "REASONING_START", messageId },
      { type: "REASONING_MESSAGE_START", messageId, role: "reasoning" },
    ];
    const isNew = this.#reasoning === undefined;
    this.#reasoning = messageId;
    return [...(isNew ? opening : []), { type: "REASONING_MESSAGE_CONTENT", messageId, delta }];
  }

  #endReasoning(): AguiEvent[] {
    const messageId = this.#reasoning;
    this.#reasoning = undefined;
    return messageId ? ["REASONING_MESSAGE_END", "REASONING_END"].map((type) => ({ type, messageId })) : [];
  }
}
