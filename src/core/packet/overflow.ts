import { PROJECT_INSTRUCTIONS } from "../checkout/instructions.ts";
import { addRow, type Context } from "../effects/context.ts";
import { type Curation, rowAddress } from "../journal/rows.ts";
import { fitPage, textBody } from "../log/body.ts";
import { byAge, curated, type Item } from "../log/log.ts";
import { plural, weightOf } from "../text/characters.ts";
import { sizeOf } from "../text/intervals.ts";
import { PRESSURE, rendering, weighPacket } from "./draft.ts";

/** Making room spoils the provider's cache, so it is made seldom, down to this share of the budget. */
const RELIEVED = 0.6;
/** The heading and facts of the row that reports what was done, and the digits by which the next packet may differ. */
const REPORT_OVERHEAD = 96;
/** A new NOTE that takes more of the budget than this is treated like any large result. */
const HEAVY_NOTE = 0.1;

const FOLD: Curation = { action: "fold", rows: [], addTags: ["overflow"] };
const TAG_WEIGHT = weightOf('"tags":["overflow"],'.length);
const EVICT: Curation = { action: "evict", rows: [] };

/**
 * `task`: this loop's prompts and the project's instructions. `memory`: the model's NOTEs and earlier prompts.
 * `unread`: what it has yet to see. `spent`: all else.
 */
type Role = "task" | "memory" | "unread" | "spent";

const isReport = ({ row }: Item): boolean => row.op === "NOTE" && row.tags?.includes("overflow") === true;

function span(items: readonly Item[]): string {
  const inOrder = items.toSorted(byAge).map(({ row }) => rowAddress(row));
  return inOrder.length > 1 ? `${inOrder[0]} to ${inOrder.at(-1)}` : `${inOrder[0]}`;
}

/** The ways of making a packet lighter. Each adds a line to `report`. */
class Room {
  readonly report: string[] = [];
  readonly #context: Context;
  readonly #budget: number;
  /** The indices of the rows that were in the packet at the start, oldest first. */
  readonly #roles: Record<Role, number[]> = { task: [], memory: [], unread: [], spent: [] };

  constructor(context: Context, budget: number) {
    this.#context = context;
    this.#budget = budget;
    for (const item of context.self.log.shown) this.#roles[this.#roleOf(item)].push(item.index);
  }

  #roleOf(item: Item): Role {
    const { op, origin, loop, operands } = item.row;
    const target = operands?.[0];
    const isUnread = this.#context.self.log.fresh.has(item);
    if (origin && op === "SEND" && target?.startsWith("prompt:"))
      return loop === this.#context.loop.number ? "task" : "memory";
    if (origin && target === `worker://~/${PROJECT_INSTRUCTIONS}`) return "task";
    if (!origin && op === "NOTE" && !(isUnread && this.#weight(item) > this.#budget * HEAVY_NOTE)) return "memory";
    return isUnread ? "unread" : "spent";
  }

  #weight(item: Item): number {
    return item.place === "packet" ? weightOf(rendering(item, this.#context).length) : 0;
  }

  #rows(role: Role): Item[] {
    return this.#roles[role].map((index) => this.#context.self.log.items[index] as Item);
  }

  held(...roles: Role[]): number {
    let sum = 0;
    for (const role of roles) for (const item of this.#rows(role)) sum += this.#weight(item);
    return sum;
  }

  /** Of the next packet. */
  get weight(): number {
    return weighPacket(this.#context, this.#budget) + weightOf(this.report.join("\n00:").length) + REPORT_OVERHEAD;
  }

  excess(share = 1): number {
    return this.weight - this.#budget * share;
  }

  /** Curates one item after another until `weight` is freed. */
  #free(weight: number, curation: Curation, items: Item[], describe: (chosen: Item[]) => string): void {
    const chosen: Item[] = [];
    let freed = 0;
    for (const item of items) {
      if (freed >= weight) break;
      const gain = curation === FOLD ? rendering(item, this.#context).openWeight - TAG_WEIGHT : this.#weight(item);
      if (gain <= 0 || item.place !== "packet") continue;
      chosen.push(item);
      freed += gain;
    }
    const rows = chosen.map(({ index }) => ({ row: index }));
    if (rows.length > 0) this.#apply({ ...curation, rows }, describe(chosen));
  }

  #apply(curation: Curation, line: string): void {
    this.#context.record({ type: "curated", curation, byEngine: true });
    this.report.push(line);
  }

  /** The heaviest go first, so that one huge result does not hide its neighbours. */
  foldUnread(weight: number, advice: string): void {
    const unread = this.#rows("unread").sort((a, b) => this.#weight(b) - this.#weight(a));
    const describe = (items: Item[]): string =>
      `${plural(items.length, "new row")} (${span(items)}) did not fit, and had to be folded unread. ${advice}`;
    this.#free(weight, FOLD, unread, describe);
  }

  foldSpent(weight: number): void {
    const spent = this.#rows("spent").filter((item) => !isReport(item));
    const describe = (items: Item[]): string =>
      `To make room, ${plural(items.length, "older row")} (${span(items)}) had to be folded. READ and OPEN still reach them.`;
    this.#free(weight, FOLD, spent, describe);
  }

  evict(role: Exclude<Role, "task">, weight: number): void {
    const what = { spent: "Older results", memory: "Your older NOTEs and prompts", unread: "Unread results" }[role];
    const describe = (items: Item[]): string =>
      `${what} up to ${span(items.slice(-1))} are no longer shown. FIND, READ and OPEN still reach them.`;
    this.#free(weight, EVICT, this.#rows(role), describe);
  }

  /** Folds the end of each prompt that is longer than its share, as it may be if the window was learned later. */
  shortenTask(): void {
    const task = this.#rows("task");
    const previewChars = Math.ceil((2 * this.#budget * this.#context.settings.promptShare) / task.length);
    for (const item of task) {
      const page = fitPage(item.row.body?.text.split("\n") ?? [], { previewLines: previewChars >> 3, previewChars });
      const lines: [number, number] = [page.chars ? 1 : page.lines + 1, sizeOf(item.lines)];
      if (this.#weight(curated(item, FOLD, lines)) >= this.#weight(item)) continue;
      this.#apply(
        { ...FOLD, rows: [{ row: item.index, lines }] },
        `${span([item])} is too long to show whole. READ the rest of it in parts, from line ${lines[0]}.`,
      );
    }
  }
}

const ASK =
  "Make room now, in one turn: NOTE what you still need, KILL or FOLD the rows that you are done with, and OPEN what you need of these, or READ a smaller part.";
const NARROW = "READ a smaller part.";

/**
 * Brings a packet that is over its budget back under it, by the mildest steps that work, and says in a row what was
 * done. Nothing is lost: READ and OPEN reach all that is put away. Gives the weight reached, which may still be too much.
 */
export function makeRoom(context: Context, budget: number): number {
  const room = new Room(context, budget);
  const emptied = room.weight - room.held("task", "memory", "unread", "spent");
  if (emptied > budget) return emptied;

  const modelWasAsked = context.self.overflowed;
  const steps = [
    () => room.excess(PRESSURE) > room.held("memory", "unread", "spent") && room.shortenTask(),
    // The model chooses better than the engine, so it is asked first. If it has not curated since, the engine chooses,
    // and spares what is unread unless nothing else could make room for that.
    () =>
      modelWasAsked
        ? room.foldUnread(room.excess() - room.held("spent") - room.held("memory") / 2, NARROW)
        : room.foldUnread(Infinity, ASK),
    () => {
      room.foldSpent(room.excess(RELIEVED));
      if (room.excess(PRESSURE) > 0) room.evict("spent", room.excess(RELIEVED));
    },
    () => room.evict("memory", room.held("memory") / 2),
    () => room.foldUnread(room.excess(PRESSURE), NARROW),
    () => room.evict("unread", room.excess(PRESSURE)),
    () => room.evict("memory", room.excess(PRESSURE)),
  ];
  for (const step of steps) if (room.excess() > 0) step();

  const [weight, body] = [room.weight, textBody(room.report.join("\n"))];
  if (body) addRow(context, { op: "NOTE", status: 200, origin: "_plurnk", tags: ["_plurnk", "overflow"], body });
  return weight;
}
