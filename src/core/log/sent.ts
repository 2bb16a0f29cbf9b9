import type { PacketChange } from "../journal/rows.ts";
import type { Packet, Part } from "../ports/provider.ts";
import type { Log } from "./log.ts";
import { pieceText } from "./render.ts";

export const LOG_HEADING = "## Log";
export const ROW_SEPARATOR = "\n\n";

/** The rows that were added between two requests. Providers cache at the boundaries of these. */
interface Slot {
  /** The lowest row index that belongs here. */
  from: number;
  texts: Map<number, string>;
  part?: Part;
}

/** The last packet sent, as a fold over packet changes. The loop and the digest both get their packets from it. */
export class SentPacket {
  system: Part = { text: "" };
  tail = "";
  /** Of all rows, each with its separator. */
  logLength = 0;
  #slots: Slot[] = [];
  readonly #slotOf = new Map<number, Slot>();
  #next = 0;

  /** With its separator; 0 for a row that is not in the packet. */
  lengthOf(row: number): number {
    return this.#slotOf.get(row)?.texts.get(row)?.length ?? 0;
  }

  get rows(): Iterable<number> {
    return this.#slotOf.keys();
  }

  apply({ system, put, drop, tail }: PacketChange, log: Log): void {
    if (system !== undefined) this.system = { text: system };
    this.tail = tail;
    const first = this.#slots[0];
    const added: Slot = { from: this.#next, texts: new Map() };
    this.#slots.push(added);

    for (const row of drop) this.#place(row, undefined);
    for (const piece of put) {
      const item = log.items[piece.row];
      if (item) this.#place(piece.row, ROW_SEPARATOR + pieceText(piece, item.row));
      this.#next = Math.max(this.#next, piece.row + 1);
    }
    if (drop.length > 0 || added.texts.size === 0) this.#slots = this.#slots.filter((slot) => slot.texts.size > 0);
    // Whichever slot comes first carries the section's heading.
    if (this.#slots[0] && this.#slots[0] !== first) this.#slots[0].part = undefined;
  }

  #place(row: number, text: string | undefined): void {
    const slot = this.#slotOf.get(row) ?? this.#slots.findLast(({ from }) => from <= row) ?? this.#slots[0];
    if (!slot) return;
    this.logLength += (text?.length ?? 0) - this.lengthOf(row);
    slot.part = undefined;
    if (text === undefined) {
      slot.texts.delete(row);
      this.#slotOf.delete(row);
    } else {
      slot.texts.set(row, text);
      slot.from = Math.min(slot.from, row);
      this.#slotOf.set(row, slot);
    }
  }

  get packet(): Packet {
    const log = this.#slots.map((slot, index) => {
      slot.part ??= {
        text: [...slot.texts].sort(([a], [b]) => a - b).reduce((all, [, text]) => all + text, index ? "" : LOG_HEADING),
      };
      return slot.part;
    });
    return { system: this.system, log, tail: this.tail };
  }
}

/** A packet's user message as one string. */
export const userText = ({ log, tail }: Packet): string => log.map((part) => part.text).join("") + tail;
