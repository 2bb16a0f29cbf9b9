import type { Document, Node } from "@xmldom/xmldom";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export interface Span {
  start: number;
  end: number;
  /** The span only surrounds the node, which has no text of its own that could be replaced. */
  loose?: boolean;
}

/** A JSON value and where each part of it is written. */
export interface Tree extends Span {
  /** Absent when the children make up the value. */
  value?: Json;
  children?: Tree[] | Map<string, Tree>;
}

export interface Dom {
  document: Document;
  isHtml: boolean;
  /** A node with no span was implied, and lies within its parent's. */
  spans: Map<Node, Span>;
}

export interface Issue {
  offset: number;
  cause: string;
}

/** What a reader makes of a text. There is no view if the issues leave its meaning in doubt. */
export interface Reading<View> {
  view?: View;
  issues: Issue[];
}

export type Reader<View> = (text: string) => Reading<View>;

export const strictly = <View>(view: View, issues: Issue[]): Reading<View> =>
  issues.length > 0 ? { issues } : { view, issues };

export const wholeText = (text: string, children: Tree["children"]): Tree => ({ start: 0, end: text.length, children });

/** `leaf` can give scalars another value. It is told the name of the nearest field. */
export function jsonOf(tree: Tree, leaf?: (tree: Tree, name: string) => Json, name = ""): Json {
  const { value, children } = tree;
  if (value !== undefined || !children) return leaf ? leaf(tree, name) : (value ?? null);
  if (Array.isArray(children)) return children.map((child) => jsonOf(child, leaf, name));
  return Object.fromEntries([...children].map(([key, child]) => [key, jsonOf(child, leaf, key)]));
}

export const childOf = ({ children }: Tree, key: string | number): Tree | undefined =>
  Array.isArray(children) ? children[Number(key)] : children?.get(String(key));

/** Every node below `root` in document order, each element's attributes straight after it. */
export function* nodesOf(root: Node): Generator<Node> {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    yield node;
    if ("attributes" in node) yield* node.attributes as Iterable<Node>;
    for (let child = node.lastChild; child; child = child.previousSibling) pending.push(child);
  }
}
