import type { Context } from "../effects/context.ts";
import { type PacketChange, rowAddress } from "../journal/rows.ts";
import type { Item } from "../log/log.ts";
import { type Rendered, renderRow } from "../log/render.ts";
import { LOG_HEADING, ROW_SEPARATOR } from "../log/sent.ts";
import { weightOf } from "../text/characters.ts";
import { closingSections, section, statusSections, systemText } from "./sections.ts";

export const PRESSURE = 0.8;
const HEAVIEST_LISTED = 5;

export interface PacketDraft {
  change: PacketChange;
  weight: number;
}

const renderings = new WeakMap<Item, Rendered>();

/** A row is rendered once for each state that curation leaves it in. */
export function rendering(item: Item, { settings }: Context): Rendered {
  const rendered = renderings.get(item) ?? renderRow(item, settings.errorDetailChars);
  renderings.set(item, rendered);
  return rendered;
}

/** The rows that the next packet would hold, oldest first. */
export function rowsInPacket({ self: { log, sent } }: Context): Item[] {
  const items = new Set([...sent.rows.flatMap((index) => log.items[index] ?? []), ...log.changed]);
  return [...items].filter(({ place }) => place === "packet").sort((a, b) => a.index - b.index);
}

function heaviestRows(context: Context): string[] {
  const open = rowsInPacket(context)
    .map((item) => ({ item, ...rendering(item, context) }))
    .filter(({ openWeight }) => openWeight > 0);
  return open
    .sort((a, b) => b.length - a.length)
    .slice(0, HEAVIEST_LISTED)
    .map(
      ({ item, length, openWeight }) =>
        `${rowAddress(item.row)} tokensBody ${openWeight}, tokensActive ${weightOf(length)}`,
    );
}

const ADVICE =
  "The Log is nearly full. In this turn, NOTE what you still need and KILL or FOLD the rows that you are done with. The heaviest:";

/** The packet as it would be now, as its difference from the last one. Only rows that have changed are looked at. */
export function draftPacket(context: Context, budget: number | undefined): PacketDraft {
  const { log, sent } = context.self;
  const system = systemText(context);
  const change: PacketChange = {
    system: system === sent.system.text ? undefined : system,
    put: [],
    drop: [],
    tail: "",
  };
  let length = system.length + LOG_HEADING.length + sent.logLength;
  for (const item of [...log.changed].sort((a, b) => a.index - b.index)) {
    const rendered = item.place === "packet" ? rendering(item, context) : undefined;
    length += (rendered ? ROW_SEPARATOR.length + rendered.length : 0) - sent.lengthOf(item.index);
    if (rendered) change.put.push(rendered.piece);
    else if (sent.lengthOf(item.index) > 0) change.drop.push(item.index);
  }

  const [before, after] = [statusSections(context), closingSections(context)];
  const withGauge = (extra: string[]): PacketDraft => {
    let [weight, tail] = [0, before + after];
    // The total counts its own digits.
    for (let pass = 0; budget !== undefined && pass < 4 && weight !== weightOf(length + tail.length); pass++) {
      weight = weightOf(length + tail.length);
      const gauge = [
        `tokensActiveTotal: ${weight} (${Math.round((100 * weight) / budget)}%)`,
        `tokensActiveMax: ${budget}`,
      ];
      tail = before + section("Context Token Budget", [...gauge, ...extra].join("\n")) + after;
    }
    return { change: { ...change, tail }, weight: weightOf(length + tail.length) };
  };

  const plain = withGauge([]);
  if (budget === undefined || plain.weight < budget * PRESSURE || plain.weight > budget) return plain;
  // The advice must never be what pushes a packet over.
  for (let listed = heaviestRows(context); listed.length > 0; listed = listed.slice(0, -1)) {
    const advised = withGauge([ADVICE, ...listed]);
    if (advised.weight <= budget) return advised;
  }
  return plain;
}
