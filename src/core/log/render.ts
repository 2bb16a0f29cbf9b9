import type { Problem } from "../contracts/result.ts";
import { type Piece, type Row, rowAddress } from "../journal/rows.ts";
import { clip, oneLine, plural, weightOf } from "../text/characters.ts";
import { asScope, type Interval, intersect, sizeOf, subtract } from "../text/intervals.ts";
import { numbered } from "./body.ts";
import { type Item, Log } from "./log.ts";

const ALWAYS_STATE_STATUS = new Set(["SEND", "WAIT", "KILL"]);

export interface Rendered {
  piece: Piece;
  /** Of the whole row. */
  length: number;
  /** What folding it would free. */
  openWeight: number;
}

/** A Problem as the model sees it: the row already gives its status and address. */
const project = ({ title: _title, status: _status, instance: _instance, ...rest }: Problem, limit: number): object => ({
  ...rest,
  detail: clip(rest.detail, limit),
});

function sortedJson(facts: Record<string, unknown>): string {
  const entries = Object.entries(facts).filter(([, value]) => value !== undefined);
  return entries.length === 0
    ? ""
    : `\n${JSON.stringify(Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1))))}`;
}

const scopes = (intervals: Interval[]): string[] | undefined =>
  intervals.length > 0 ? intervals.map(asScope) : undefined;

/** A row for the packet: a heading with its weight, a line of facts, and the open lines of its body. */
export function renderRow(item: Item, detailChars: number): Rendered {
  const { row } = item;
  const previewed: Interval[] = row.preview ? [[1, row.preview.lines]] : item.lines;
  const openable = subtract(intersect(item.lines, previewed), item.trimmed);
  const open = subtract(openable, item.folded);
  const isOpen = open.length > 0;
  const bodyLength = row.body ? numbered(row.body, isOpen ? open : openable, row.preview?.chars).length : 0;

  const shown = row.preview?.chars ? "the start of line 1" : row.preview && asScope([1, row.preview.lines]);
  const tags = item.tags.filter((tag) => tag !== row.origin);
  const facts = sortedJson({
    ...row.facts,
    origin: row.origin === "client" ? undefined : row.origin,
    status: row.status !== 200 || ALWAYS_STATE_STATUS.has(row.op) ? row.status : undefined,
    // An exit code says all that its Problem would.
    problem: row.problem && row.facts?.exitCode === undefined ? project(row.problem, detailChars) : undefined,
    tags: tags.length > 0 ? tags : undefined,
    folded: isOpen ? scopes(item.folded) : undefined,
    trimmed: scopes(item.trimmed),
    preview: isOpen && shown ? `${shown} of ${plural(sizeOf(item.lines), "line")}` : undefined,
    tokensBody: weightOf(bodyLength) || undefined,
  });
  const operands = (row.operands ?? []).map((operand) => ` → ${operand}`).join("");
  const heading = `### ${oneLine(rowAddress(row) + operands + (row.pattern ? ` ${row.pattern}` : ""))} · `;

  // The weight counts its own digits.
  const rest = heading.length + facts.length + (isOpen ? bodyLength + 1 : 0);
  const weight = weightOf(rest + String(weightOf(rest + String(weightOf(rest)).length)).length);
  return {
    piece: { row: item.index, head: heading + weight + facts, lines: open, chars: row.preview?.chars },
    length: rest + String(weight).length,
    openWeight: isOpen ? weightOf(bodyLength) : 0,
  };
}

export const pieceText = ({ head, lines, chars }: Piece, { body }: Row): string =>
  body && lines.length > 0 ? `${head}\n${numbered(body, lines, chars)}` : head;

/** A row as a packet would show it with nothing folded or cut: heading, facts and numbered body. */
export function formatRow(row: Row): string {
  const item = new Log().add({ ...row, display: undefined, preview: undefined });
  return pieceText(renderRow(item, Infinity).piece, row);
}
