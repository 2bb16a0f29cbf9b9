import type { PacketChange } from "../journal/rows.ts";
import type { Packet, Part } from "../ports/provider.ts";
import { bisect } from "../text/lines.ts";
import type { Log } from "./log.ts";
import { pieceText } from "./render.ts";

export const LOG_HEADING = "## Log";
export const ROW_SEPARATOR = "\n\n";

/** The rows that were added between two requests. Providers cache at the boundaries of these. It never changes. */
interface Slot {
  /** The lowest row index that belongs here. */
  readonly from: number;
  readonly texts: ReadonlyMap<number, string>;
  /** Whichever slot comes first carries the section's heading. */
  readonly leads: boolean;
  part?: Part;
}

function partOf(slot: Slot): Part {
  const inOrder = (): string[] => [...slot.texts].sort(([a], [b]) => a - b).map(([, text]) => text);
  slot.part ??= { text: inOrder().reduce((all, text) => all + text, slot.leads ? LOG_HEADING : "") };
  return slot.part;
}

/** The last packet sent, as a fold over packet changes. The loop and the digest both get their packets from it. */
export class SentPacket {
  system: Part = { text: "" };
  tail = "";
  /** Of all rows, each with its separator. */
  logLength = 0;
  #slots: Slot[] = [];
  #next = 0;

  /** A row that comes back from before the first slot goes into that one. */
  #placeOf(row: number): number {
    return Math.max(0, bisect(this.#slots.length, (place) => (this.#slots[place]?.from ?? 0) > row) - 1);
  }

  /** With its separator; 0 for a row that is not in the packet. */
  lengthOf(row: number): number {
    return this.#slots[this.#placeOf(row)]?.texts.get(row)?.length ?? 0;
  }

  apply({ system, put, drop, tail }: PacketChange, log: Log): void {
    if (system !== undefined) this.system = { text: system };
    this.tail = tail;
    this.#slots.push({ from: this.#next, texts: new Map(), leads: false });

    const rewritten = new Map<number, Map<number, string>>();
    const set = (row: number, text?: string): void => {
      const place = this.#placeOf(row);
      const texts = rewritten.get(place) ?? new Map(this.#slots[place]?.texts);
      rewritten.set(place, texts);
      this.logLength += (text?.length ?? 0) - (texts.get(row)?.length ?? 0);
      if (text === undefined) texts.delete(row);
      else texts.set(row, text);
    };
    for (const row of drop) set(row);
    for (const piece of put) {
      const item = log.items[piece.row];
      if (item) set(piece.row, ROW_SEPARATOR + pieceText(piece, item.row));
      this.#next = Math.max(this.#next, piece.row + 1);
    }

    for (const [place, texts] of rewritten)
      this.#slots[place] = { from: this.#slots[place]?.from ?? 0, texts, leads: false };
    if (drop.length > 0 || this.#slots.at(-1)?.texts.size === 0)
      this.#slots = this.#slots.filter(({ texts }) => texts.size > 0);
    const [first] = this.#slots;
    if (first && !first.leads) this.#slots[0] = { from: first.from, texts: first.texts, leads: true };
  }

  get packet(): Packet {
    return { system: this.system, log: this.#slots.map(partOf), tail: this.tail };
  }

  /** The copy shares its parts, and with them whatever a provider has cached. */
  fork(): SentPacket {
    const copy = Object.assign(new SentPacket(), this);
    [copy.#slots, copy.#next] = [[...this.#slots], this.#next];
    return copy;
  }
}

/** A packet's user message as one string. */
export const userText = ({ log, tail }: Packet): string => log.map((part) => part.text).join("") + tail;
