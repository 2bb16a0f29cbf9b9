import { CsvError, type Options, parse } from "csv-parse/sync";
import { Lines } from "../../../core/text/lines.ts";
import { type Issue, type Reader, type Reading, strictly, type Tree, wholeText } from "../views.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** How many rows decide the delimiter and the header. */
const SAMPLE_ROWS = 50;
const LENIENT: Options = { relax_column_count: true, relax_quotes: true, record_delimiter: ["\r\n", "\n", "\r"] };

interface Cell extends Tree {
  value: string;
}

/** How many columns a row uses. Spreadsheets pad rows with empty cells. */
const extentOf = (row: string[]): number => row.findLastIndex((cell) => cell.trim() !== "") + 1;

/** The commonest number and how often it occurs. A tie goes to the larger. */
function commonest(numbers: number[]): [number, number] {
  const counted = numbers.map((each): [number, number] => [each, numbers.filter((other) => other === each).length]);
  return counted.sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
}

/** The one that splits the most rows into the same number of cells. */
function delimiterOf(text: string): string {
  const declared = /^sep=([,;\t|])/i.exec(text)?.[1];
  const sample = text.slice(0, 1 << 14);
  const scored = DELIMITERS.map((delimiter) => {
    const rows: string[][] = parse(sample, { ...LENIENT, delimiter, to: SAMPLE_ROWS, skip_records_with_error: true });
    const [width, count] = commonest(rows.filter((row) => row.length > 1).map((row) => row.length));
    return { delimiter, width, count };
  });
  return declared ?? scored.sort((a, b) => b.count - a.count || b.width - a.width)[0]?.delimiter ?? ",";
}

/** Rows above the header are titles: narrower than the table, and set apart from it by their shape or a blank row. */
function headerOf(rows: string[][]): number {
  const sample = rows.slice(0, SAMPLE_ROWS);
  const extents = sample.map(extentOf);
  const [width] = commonest(extents.filter((extent) => extent > 0));
  const widest = Math.max(...extents);
  const found = sample.findIndex((row, at) => {
    const extent = extents[at] ?? 0;
    if (extent === 0) return false;
    const isPadded = extent === 1 && widest > 1 && row.length >= widest;
    const isApart = extent === 1 || extent < width - 1 || extents[at + 1] === 0;
    return !isPadded && !(extent < width && isApart);
  });
  return found < 0 ? rows.length : found;
}

/** The library gives no positions, but a cell can only be written one of two ways, so they can be followed. */
function locateCells(text: string, records: string[][], delimiter: string): Reading<Cell[][]> {
  let at = 0;
  const skipSpaces = (): void => {
    while (text[at] === " " || (text[at] === "\t" && delimiter !== "\t")) at++;
  };
  const rows: Cell[][] = [];
  for (const record of records) {
    const row: Cell[] = [];
    for (const value of record) {
      skipSpaces();
      const written = [`"${value.replaceAll('"', '""')}"`, value].find((form) => text.startsWith(form, at));
      if (written === undefined) return { issues: [{ offset: at, cause: "a quoted cell has a stray quote" }] };
      row.push({ start: at, end: at + written.length, value });
      at += written.length;
      while (at < text.length && !`${delimiter}\r\n`.includes(text.charAt(at))) at++;
      at += text.startsWith("\r\n", at) ? 2 : 1;
    }
    rows.push(row);
  }
  return { view: rows, issues: [] };
}

/** A column with no name, or with one that is taken, is known by its number. */
function namesOf(header: string[]): string[] {
  const names = new Set<string>();
  for (const [column, cell] of header.entries()) {
    const name = cell.trim();
    names.add(name === "" ? `${column + 1}` : names.has(name) ? `${name} ${column + 1}` : name);
  }
  return [...names];
}

function readRows(text: string, records: string[][], delimiter: string): Reading<Tree> {
  const { view: rows, issues } = locateCells(text, records, delimiter);
  if (!rows) return { issues };
  const first = headerOf(records);
  const header = records[first] ?? [];
  const names = namesOf(header);
  const items = rows.flatMap((cells, at): Tree[] => {
    const extent = extentOf(records[at] ?? []);
    if (at <= first || extent === 0) return [];
    const span = { start: cells[0]?.start ?? 0, end: cells.at(-1)?.end ?? 0 };
    if (extent > names.length) {
      issues.push({ offset: span.start, cause: `the row has ${extent} cells, and the header ${names.length}` });
    }
    const named = cells.slice(0, Math.min(names.length, Math.max(extent, extentOf(header))));
    return [{ ...span, children: new Map(named.map((cell, column) => [names[column] ?? "", cell])) }];
  });
  return strictly(wholeText(text, items), issues);
}

function issueOf(text: string, error: CsvError): Issue {
  // An open quote is only noticed at the end, but the count of rows before it says about where it began.
  const isOpen = error.code === "CSV_QUOTE_NOT_CLOSED";
  const offset = new Lines(text).start(isOpen ? Number(error.records) + 1 : Number(error.lines));
  return { offset, cause: isOpen ? "a quote is never closed" : "a quoted cell has text after its closing quote" };
}

/** An array of rows, each an object with the header's names. Blank rows and any title above the header are left out. */
export const readCsv: Reader<Tree> = (text) => {
  try {
    const delimiter = delimiterOf(text);
    return readRows(text, parse(text, { ...LENIENT, delimiter, trim: true }), delimiter);
  } catch (error) {
    if (error instanceof CsvError) return { issues: [issueOf(text, error)] };
    throw error;
  }
};
