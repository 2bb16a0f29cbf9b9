import { type AST, ParseError, parseTOML } from "toml-eslint-parser";
import { childOf, type Reader, type Tree, wholeText } from "../views.ts";

type Path = (string | number)[];

/** A table that is written in several places has no one span, so each table on the way becomes loose. */
function place(root: Tree, path: Path, tree: Tree): Tree {
  let parent = root;
  for (const [depth, key] of path.entries()) {
    const next = path[depth + 1];
    const known = childOf(parent, key);
    const implied = { start: tree.start, end: tree.end, children: typeof next === "number" ? [] : new Map() };
    const child: Tree = known ?? (next === undefined ? tree : implied);
    if (child !== tree) Object.assign(child, { end: Math.max(child.end, tree.end), loose: true });
    if (Array.isArray(parent.children)) parent.children[Number(key)] = child;
    else parent.children?.set(String(key), child);
    parent = child;
  }
  return parent;
}

function fill(table: Tree, entries: (AST.TOMLKeyValue | AST.TOMLTable)[]): Tree {
  for (const entry of entries) {
    if (entry.type === "TOMLTable") {
      const [start, end] = entry.range;
      fill(place(table, entry.resolvedKey, { start, end, children: new Map() }), entry.body);
    } else {
      const path = entry.key.keys.map((key) => (key.type === "TOMLBare" ? key.name : key.value));
      place(table, path, treeOf(entry.value));
    }
  }
  return table;
}

function treeOf(node: AST.TOMLContentNode): Tree {
  const [start, end] = node.range;
  if (node.type === "TOMLArray") return { start, end, children: node.elements.map(treeOf) };
  if (node.type === "TOMLInlineTable") return fill({ start, end, children: new Map() }, node.body);
  return { start, end, value: "datetime" in node ? node.datetime : node.value };
}

export const readToml: Reader<Tree> = (text) => {
  try {
    const [top] = parseTOML(text, { tomlVersion: "latest" }).body;
    return { view: fill(wholeText(text, new Map()), top.body), issues: [] };
  } catch (error) {
    if (error instanceof ParseError) return { issues: [{ offset: error.index, cause: error.message }] };
    throw error;
  }
};
