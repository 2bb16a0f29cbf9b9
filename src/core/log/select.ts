import { globTest } from "../address/globs.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { bisect } from "../text/lines.ts";
import type { Item, Log } from "./log.ts";

const NUMBER = /^\d+$/;

function numberTest(segment: string): (value: number) => boolean {
  if (segment === "*") return () => true;
  const [, from, to = from] = /^(\d+)$/.exec(segment) ?? /^\[(\d+)-(\d+)\]$/.exec(segment) ?? [];
  if (from) return (value) => value >= Number(from) && value <= Number(to);
  const matches = globTest(segment, { dot: true });
  return (value) => matches(String(value));
}

/** A path as its four slots: loop, turn, sequence and leaf. A short path means everything below it. */
function slotsOf(path: string): string[] | undefined {
  const segments = path.split("/").filter(Boolean);
  const leaf = segments.length === 4 || /[a-z]/i.test(segments.at(-1) ?? "") ? segments.pop() : undefined;
  const gap = segments.includes("**") ? segments.indexOf("**") : segments.length;
  const numbers = segments.filter((segment) => segment !== "**");
  if (numbers.length > 3 || !numbers.every((segment) => /^[\d*?[\]{},.!-]+$/.test(segment))) return undefined;
  return [...numbers.toSpliced(gap, 0, ...Array<string>(3 - numbers.length).fill("*")), leaf ?? "*"];
}

/** The rows that a `log:///` path selects. Retired ones are gone. */
export function selectRows(log: Log, path: string): Result<{ exact: boolean; items: Item[] }> {
  const slots = slotsOf(path);
  if (!slots) {
    return fail(400, "bad-log-address", `log:///${path} is not a place in the log.`, {
      recovery:
        "Write log:///1/2/3 for a row, log:///1/2 for a turn, log:///1/[2-9] for turns or log:///**/READ by kind.",
    });
  }
  const [loop = "", turn = "", sequence = "", leaf = ""] = slots;
  const [inLoop, inTurn, inSequence] = [numberTest(loop), numberTest(turn), numberTest(sequence)];
  const isLeaf = leaf === "*" ? () => true : globTest(leaf, { dot: true, nocase: true });

  // Rows are in order, so naming a turn costs the same however long the log is.
  const from = (turn: number): number =>
    bisect(log.items.length, (index) => {
      const row = log.items[index]?.row;
      return !row || (row.loop - Number(loop) || row.turn - turn) >= 0;
    });
  const oneTurn = NUMBER.test(loop) && NUMBER.test(turn);
  const candidates = oneTurn ? log.items.slice(from(Number(turn)), from(Number(turn) + 1)) : log.items;
  const items = candidates.filter(
    ({ row, place }) =>
      place !== "retired" && inLoop(row.loop) && inTurn(row.turn) && inSequence(row.sequence) && isLeaf(row.op),
  );
  return ok({ exact: oneTurn && NUMBER.test(sequence), items });
}
