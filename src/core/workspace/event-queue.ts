import { deferred } from "../contracts/waiting.ts";

/** An event counts for one, and one more for each kilobyte of text in it. */
const CAPACITY = 4_096;
const JOINED_TEXT = 16 * 1024;

type Queued = { type: string; text?: string };

const costOf = ({ text = "" }: Queued): number => 1 + (text.length >> 10);

function joined<Event extends Queued>(last: Event | undefined, next: Event): Event | undefined {
  if (last?.text === undefined || next.text === undefined || last.text.length > JOINED_TEXT) return undefined;
  const sourceOf = ({ text: _text, ...source }: typeof last): string => Object.values(source).join();
  return last.type !== "outside" && sourceOf(last) === sourceOf(next)
    ? { ...last, text: last.text + next.text }
    : undefined;
}

/** Events that nobody has read yet. When it is full the oldest go, requests aside, and a `dropped` event says so. */
export class EventQueue<Event extends Queued> {
  #events: Event[] = [];
  #cost = 0;
  #dropped = 0;
  #arrival: ReturnType<typeof deferred<void>> | undefined;

  push(event: Event): void {
    const both = joined(this.#events.at(-1), event);
    const replaced = both && this.#events.pop();
    this.#events.push(both ?? event);
    this.#cost += costOf(both ?? event) - (replaced ? costOf(replaced) : 0);
    if (this.#cost > CAPACITY) this.#shed();
    this.#arrival?.resolve();
    this.#arrival = undefined;
  }

  /** Streamed text goes first: the rows will say the same. */
  #shed(): void {
    const isStreamed = (event: Event): boolean => "text" in event;
    const isExpendable = ({ type }: Event): boolean => !["proposal", "question", "end"].includes(type);
    for (const mayGo of [isStreamed, isExpendable]) {
      this.#events = this.#events.filter((event) => {
        if (this.#cost <= CAPACITY / 2 || !mayGo(event)) return true;
        this.#cost -= costOf(event);
        this.#dropped++;
        return false;
      });
    }
  }

  async *untilEnd(): AsyncGenerator<Event | { type: "dropped"; count: number }> {
    for (;;) {
      const count = this.#dropped;
      this.#dropped = 0;
      if (count > 0) yield { type: "dropped", count };
      const event = this.#events.shift();
      if (event) {
        this.#cost -= costOf(event);
        yield event;
        if (event.type === "end") return;
      } else {
        this.#arrival ??= deferred();
        await this.#arrival.promise;
      }
    }
  }
}
