import { addRow, type Context } from "../effects/context.ts";
import { type Curation, rowAddress } from "../journal/rows.ts";
import { textBody } from "../log/body.ts";
import type { Item } from "../log/log.ts";
import { plural, weightOf } from "../text/characters.ts";
import { draftPacket, PRESSURE, rendering, rowsInPacket } from "./draft.ts";

const RELIEVED = 0.6;
/** The next turn's packet differs from this one by a few digits, and must fit too. */
const SLACK = 16;
const TAGS = ["_plurnk", "overflow"];

const isPrompt = ({ row }: Item): boolean =>
  row.op === "SEND" && Boolean(row.origin && row.operands?.[0]?.startsWith("prompt:"));
const isMemory = (item: Item): boolean => isPrompt(item) || (item.row.op === "NOTE" && !item.row.origin);

function span(items: readonly Item[]): string {
  const [first, last] = [items[0], items.at(-1)].map((item) => item && rowAddress(item.row));
  return first === last ? `${first}` : `${first} to ${last}`;
}

/**
 * Brings a packet that is over its budget back under it, taking the mildest step that works. Nothing is lost: READ and
 * OPEN still reach all that is put away. Returns false if it cannot be made to fit.
 */
export function makeRoom(context: Context, budget: number): boolean {
  const { log, overflowed } = context.self;
  const excess = (share: number): number => draftPacket(context, budget).weight + SLACK - budget * share;
  const bodyWeight = (item: Item): number => rendering(item, context).openWeight;
  const rowWeight = (item: Item): number => weightOf(rendering(item, context).length);
  const fresh = rowsInPacket(context).filter((item) => log.fresh.has(item) && !isPrompt(item));
  const older = rowsInPacket(context).filter((item) => !log.fresh.has(item));

  /** Puts away the oldest of `items` until `weight` is freed, and says so in a row. */
  const putAway = (action: Curation["action"], items: Item[], weight: number, say: (items: Item[]) => string): void => {
    const weigh = action === "fold" ? bodyWeight : rowWeight;
    let left = weight;
    const chosen = items
      .flatMap(({ index }) => log.items[index] ?? [])
      .filter((item) => {
        if (left <= 0 || item.place !== "packet" || weigh(item) === 0) return false;
        left -= weigh(item);
        return true;
      });
    if (chosen.length === 0) return;
    const curation = {
      action,
      rows: chosen.map(({ index }) => ({ row: index })),
      addTags: action === "fold" ? ["overflow"] : undefined,
    };
    context.record({ type: "curated", curation, byEngine: true });
    addRow(context, { op: "NOTE", status: 200, origin: "_plurnk", tags: TAGS, body: textBody(say(chosen)) });
  };
  const foldFresh = (): void =>
    putAway(
      "fold",
      fresh,
      Infinity,
      (items) =>
        `The newest results (${span(items)}) did not fit, so they were folded unread. Make room now, in one turn: NOTE what you still need, KILL or FOLD the rows that you are done with, and OPEN what you need of these, or READ a smaller part.`,
    );
  const evict = (items: Item[], share: number): void =>
    putAway(
      "evict",
      items,
      excess(share),
      (gone) =>
        `Older rows, up to ${rowAddress((gone.at(-1) as Item).row)}, are no longer shown (${plural(gone.length, "row")} from ${span(gone)}). READ and OPEN still reach them.`,
    );

  // The first time, the model is asked to choose. If it has not, the engine does, and spares what it has yet to read.
  const spent = older.filter((item) => !isMemory(item));
  const hopeless = excess(1) > spent.reduce((sum, item) => sum + rowWeight(item), 0);
  if (!overflowed || hopeless) foldFresh();
  if (excess(1) <= 0) return true;

  putAway(
    "fold",
    spent,
    excess(RELIEVED),
    (items) =>
      `To make room, the bodies of ${plural(items.length, "row")} were folded: ${span(items)}. READ and OPEN still reach them.`,
  );
  if (excess(PRESSURE) > 0) evict(spent, RELIEVED);
  if (excess(1) > 0) foldFresh();
  if (excess(1) > 0)
    evict(
      fresh.filter((item) => !isMemory(item)),
      PRESSURE,
    );
  // Finished loops have no claim on the room that this one needs.
  if (excess(1) > 0)
    evict(
      older.filter(({ row }) => row.loop < context.loop.number),
      RELIEVED,
    );
  return excess(1) <= 0;
}
