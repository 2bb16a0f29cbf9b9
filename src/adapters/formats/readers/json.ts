import { printParseErrorCode, visit } from "jsonc-parser";
import { type Issue, type Reader, strictly, type Tree, wholeText } from "../views.ts";

/** `CommaExpected` becomes `comma expected`. */
const inWords = (code: string): string => code.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();

/** Undefined for a text of nothing but space and comments. `base` is where the text starts in its file. */
function parse(text: string, base: number, issues: Issue[]): Tree | undefined {
  const top: Tree[] = [];
  const open: Tree[] = [];
  let key = "";

  function add(offset: number, length: number, content: Pick<Tree, "value" | "children">): Tree {
    const tree = { start: base + offset, end: base + offset + length, ...content };
    const siblings = open.at(-1)?.children ?? top;
    if (Array.isArray(siblings)) siblings.push(tree);
    else siblings.set(key, tree);
    return tree;
  }

  function close(offset: number, length: number): void {
    const tree = open.pop();
    if (tree) tree.end = base + offset + length;
  }

  visit(
    text,
    {
      onObjectBegin: (offset) => void open.push(add(offset, 0, { children: new Map() })),
      onArrayBegin: (offset) => void open.push(add(offset, 0, { children: [] })),
      onObjectEnd: close,
      onArrayEnd: close,
      onObjectProperty(name) {
        key = name;
      },
      onLiteralValue: (value, offset, length) => void add(offset, length, { value }),
      onError(code, offset, length) {
        const found = length > 0 ? ` at ${text.slice(offset, offset + Math.min(length, 20))}` : "";
        issues.push({ offset: base + offset, cause: inWords(printParseErrorCode(code)) + found });
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return top[0];
}

export const readJson: Reader<Tree> = (text) => {
  const issues: Issue[] = [];
  return strictly(parse(text, 0, issues) ?? wholeText(text, undefined), issues);
};

/** An array with an item for each line that is not blank. */
export const readJsonLines: Reader<Tree> = (text) => {
  const issues: Issue[] = [];
  const rows = [...text.matchAll(/[^\r\n]+/g)].flatMap((line) => parse(line[0], line.index, issues) ?? []);
  return strictly(wholeText(text, rows), issues);
};
