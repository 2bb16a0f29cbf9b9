import type { Context } from "../effects/context.ts";
import { type PacketChange, type Piece, rowAddress } from "../journal/rows.ts";
import { byAge, type Item } from "../log/log.ts";
import { type Rendered, renderRow } from "../log/render.ts";
import { LOG_HEADING, ROW_SEPARATOR } from "../log/sent.ts";
import { weightOf } from "../text/characters.ts";
import { section, systemText, tailSections } from "./sections.ts";

export const PRESSURE = 0.8;
const HEAVIEST_LISTED = 5;

export interface PacketDraft {
  change: PacketChange;
  weight: number;
}

interface Tail {
  tail: string;
  weight: number;
}

const renderings = new WeakMap<Item, Rendered>();

/** A row is rendered once for each state that curation leaves it in. */
export function rendering(item: Item, { settings }: Context): Rendered {
  const rendered = renderings.get(item) ?? renderRow(item, settings.errorDetailChars);
  renderings.set(item, rendered);
  return rendered;
}

function heaviestRows(context: Context): string[] {
  const lengthOf = (item: Item): number => rendering(item, context).length;
  const open = context.self.log.opened.filter((item) => rendering(item, context).openWeight > 0);
  const heaviest = open.sort((a, b) => lengthOf(b) - lengthOf(a) || byAge(a, b)).slice(0, HEAVIEST_LISTED);
  return heaviest.map((item) => {
    const { length, openWeight } = rendering(item, context);
    return `${rowAddress(item.row)} tokensBody ${openWeight}, tokensActive ${weightOf(length)}`;
  });
}

const ADVICE =
  "The Log is nearly full. In this turn, NOTE what you still need and KILL or FOLD the rows that you are done with. The heaviest:";

/** The log as it would be now, as its difference from the last packet's. Only rows that have changed are looked at. */
function draftLog(context: Context): { change: Omit<PacketChange, "tail">; length: number } {
  const { log, sent } = context.self;
  const system = systemText(context);
  const [put, drop]: [Piece[], number[]] = [[], []];
  let length = system.length + LOG_HEADING.length + sent.logLength;
  for (const item of [...log.changed].sort(byAge)) {
    const rendered = item.place === "packet" ? rendering(item, context) : undefined;
    length += (rendered ? ROW_SEPARATOR.length + rendered.length : 0) - sent.lengthOf(item.index);
    if (rendered) put.push(rendered.piece);
    else if (sent.lengthOf(item.index) > 0) drop.push(item.index);
  }
  return { change: { system: system === sent.system.text ? undefined : system, put, drop }, length };
}

/** The sections after a log of some length, and the weight of the whole. */
function draftTail(context: Context, length: number, budget: number, advice: string[] = []): Tail {
  const [before, after] = tailSections(context);
  let [weight, tail] = [0, before + after];
  // The total counts its own digits.
  for (let pass = 0; budget !== Infinity && pass < 4 && weight !== weightOf(length + tail.length); pass++) {
    weight = weightOf(length + tail.length);
    const gauge = [
      `tokensActiveTotal: ${weight} (${Math.round((100 * weight) / budget)}%)`,
      `tokensActiveMax: ${budget}`,
    ];
    tail = before + section("Context Token Budget", [...gauge, ...advice].join("\n")) + after;
  }
  return { tail, weight: weightOf(length + tail.length) };
}

/** Without the advice, which is given only where there is room for it. */
export const weighPacket = (context: Context, budget: number): number =>
  draftTail(context, draftLog(context).length, budget).weight;

/** The next packet. With no known window, `budget` is `Infinity`. */
export function draftPacket(context: Context, budget: number): PacketDraft {
  const { change, length } = draftLog(context);
  const draft = ({ tail, weight }: Tail): PacketDraft => ({ change: { ...change, tail }, weight });
  const plain = draftTail(context, length, budget);
  const isPressed = plain.weight >= budget * PRESSURE && plain.weight <= budget;
  for (const listed = isPressed ? heaviestRows(context) : []; listed.length > 0; listed.pop()) {
    const advised = draftTail(context, length, budget, [ADVICE, ...listed]);
    if (advised.weight <= budget) return draft(advised);
  }
  return draft(plain);
}
