import { setImmediate as nextTurn } from "node:timers/promises";
import { Edit, type Node, type Parser, type Point, type Tree } from "web-tree-sitter";
import type { LazyText } from "../../../core/ports/formats.ts";
import { parserFor } from "./grammars.ts";
import type { CodeLanguage } from "./languages.ts";

const CHECKED_LENGTH = 256 * 1024;
/** A parse lets the event loop turn this often, and is given up after this many turns. */
const SLICE_MS = 10;
const MAX_SLICES = 50;

/** The last text parsed. An edit most often follows another to the same file, and then starts from this tree. */
let latest: { grammar: string; text: string; tree: Tree } | undefined;

async function parse(parser: Parser, text: string, earlier?: Tree): Promise<Tree | undefined> {
  for (let slice = 0; slice < MAX_SLICES; slice++) {
    const until = performance.now() + SLICE_MS;
    // A parse that was stopped goes on from where it was.
    const tree = parser.parse(text, earlier, { progressCallback: () => performance.now() > until });
    if (tree) return tree;
    await nextTurn();
  }
  return undefined;
}

function countIssues(root: Node): number {
  let count = 0;
  const pending = root.hasError ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const faulty = node.isError ? [] : node.children.filter((child) => child.hasError);
    if (faulty.length === 0) count++;
    for (const child of faulty) pending.push(child);
  }
  return count;
}

function pointAt(text: string, offset: number): Point {
  let [row, start] = [0, 0];
  for (let feed = text.indexOf("\n"); feed >= 0 && feed < offset; feed = text.indexOf("\n", start)) {
    [row, start] = [row + 1, feed + 1];
  }
  return { row, column: offset - start };
}

/** The one replacement that turns `before` into `after`. */
function editBetween(before: string, after: string): Edit {
  let [start, oldEnd, newEnd] = [0, before.length, after.length];
  while (start < oldEnd && before.charCodeAt(start) === after.charCodeAt(start)) start++;
  while (oldEnd > start && newEnd > start && before.charCodeAt(oldEnd - 1) === after.charCodeAt(newEnd - 1)) {
    oldEnd--;
    newEnd--;
  }
  return new Edit({
    startIndex: start,
    oldEndIndex: oldEnd,
    newEndIndex: newEnd,
    startPosition: pointAt(before, start),
    oldEndPosition: pointAt(before, oldEnd),
    newEndPosition: pointAt(after, newEnd),
  });
}

export async function codeIssues(
  { grammar }: CodeLanguage,
  was: LazyText,
  is: LazyText,
): Promise<[number, number] | undefined> {
  if (Math.max(was.length, is.length) > CHECKED_LENGTH) return undefined;
  const [before, after] = [was.text, is.text];
  const parser = await parserFor(grammar);
  let old = latest?.grammar === grammar && latest.text === before ? latest.tree.copy() : undefined;
  try {
    old ??= await parse(parser, before);
    if (!old) return undefined;
    const had = countIssues(old.rootNode);
    old.edit(editBetween(before, after));
    const tree = await parse(parser, after, old);
    if (!tree) return undefined;
    latest?.tree.delete();
    latest = { grammar, text: after, tree };
    return [had, countIssues(tree.rootNode)];
  } finally {
    old?.delete();
    parser.delete();
  }
}
