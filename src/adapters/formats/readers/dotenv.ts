import { parse } from "dotenv";
import { type Reader, type Tree, wholeText } from "../views.ts";

const ASSIGNMENT = /^([ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*).*/gm;

/** The library gives no positions. A span is exact where the value is written as it reads, with or without quotes. */
export const readDotenv: Reader<Tree> = (text) => {
  const lines = new Map([...text.matchAll(ASSIGNMENT)].map((line) => [line[2], line]));
  const settings = Object.entries(parse(text)).map(([name, value]): [string, Tree] => {
    const found = lines.get(name);
    const [index, line, lead] = found ? [found.index, found[0], found[1] ?? ""] : [0, text, ""];
    const start = index + lead.length;
    const written = ['"', "'", "`", ""]
      .map((quote) => quote + value + quote)
      .find((form) => text.startsWith(form, start));
    const span =
      written === undefined
        ? { start: index, end: index + line.length, loose: true }
        : { start, end: start + written.length };
    return [name, { ...span, value }];
  });
  return { view: wholeText(text, new Map(settings)), issues: [] };
};
