import { Node } from "@xmldom/xmldom";
import library from "xpath";
import { messageOf, ok } from "../../../core/contracts/result.ts";
import type { Match } from "../../../core/ports/search.ts";
import { type Dom, nodesOf } from "../../formats/views.ts";
import { badPattern } from "../problems.ts";
import type { Select } from "./structure.ts";

interface NodeSet {
  nodes: Node[];
  size: number;
  tree: unknown;
  members?: Set<Node>;
}

interface Library {
  XNodeSet: { prototype: { add(this: NodeSet, node: Node): void } };
  parse(expression: string): {
    evaluate(options: object): { nodes?: Node[]; booleanValue(): boolean; stringValue(): string };
  };
}

// Its own types describe a browser's nodes, and leave out its sets.
const xpath = library as unknown as Library;

// The library looks through a whole set before adding to it, which is quadratic. This is the same method on a Set.
xpath.XNodeSet.prototype.add = function (node) {
  if (this.nodes.length >= 16) this.members ??= new Set(this.nodes);
  if (this.members ? this.members.has(node) : this.nodes.includes(node)) return;
  this.members?.add(node);
  this.size = this.nodes.push(node);
  this.tree = null;
};

const STEPS: Record<number, string> = {
  [Node.TEXT_NODE]: "text()",
  [Node.CDATA_SECTION_NODE]: "text()",
  [Node.COMMENT_NODE]: "comment()",
  [Node.PROCESSING_INSTRUCTION_NODE]: "processing-instruction()",
};

const ownerOf = (node: Node): Node | null => ("ownerElement" in node ? (node.ownerElement as Node) : node.parentNode);

/** One pass that gives each node its step in a path and its rank, and gathers the prefixes that the document declares. */
function survey({ document }: Dom): { steps: Map<Node, string>; namespaces: Map<string, string> } {
  const steps = new Map<Node, string>();
  const namespaces = new Map<string, string>();
  const ranks = new Map<Node, number>();

  // The DOM's own comparison walks the siblings each time, and sorting calls it for every node.
  function compareDocumentPosition(this: Node, other: Node): number {
    const follows = (ranks.get(other) ?? 0) > (ranks.get(this) ?? 0);
    return follows ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  }

  for (const node of nodesOf(document)) {
    ranks.set(Object.assign(node, { compareDocumentPosition }), ranks.size);
    if (node.nodeType === Node.ATTRIBUTE_NODE) steps.set(node, `@${node.nodeName}`);
    if (node.prefix && node.namespaceURI && !namespaces.has(node.prefix))
      namespaces.set(node.prefix, node.namespaceURI);
    const seen = new Map<string, number>();
    for (let child = node.firstChild; child; child = child.nextSibling) {
      const name = STEPS[child.nodeType] ?? child.nodeName;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      steps.set(child, `${name}[${seen.get(name)}]`);
    }
  }
  return { steps, namespaces };
}

function matchOf({ spans }: Dom, steps: Map<Node, string>, node: Node): Match {
  let locator = "";
  let span = spans.get(node);
  for (let each: Node | null = node; each; each = ownerOf(each)) {
    if (steps.has(each)) locator = `/${steps.get(each)}${locator}`;
    span ??= spans.get(each);
  }
  const match = { start: span?.start ?? 0, end: span?.end ?? 0, locator: locator || "/" };
  return spans.has(node) ? match : { ...match, value: node.textContent ?? node.nodeValue ?? "" };
}

/** A name with no prefix matches in any namespace, and a prefix means what the document says. */
export const selectByXPath: Select<Dom> = (dom, expression, { text }) => {
  const { steps, namespaces } = survey(dom);
  try {
    const result = xpath.parse(expression).evaluate({
      node: dom.document,
      isHtml: dom.isHtml,
      allowAnyNamespaceForNoPrefix: true,
      namespaces: (prefix: string) => namespaces.get(prefix) ?? `undeclared:${prefix}`,
    });
    if (result.nodes) return ok(result.nodes.map((node) => matchOf(dom, steps, node)));
    return ok(result.booleanValue() ? [{ start: 0, end: text.length, locator: "/", value: result.stringValue() }] : []);
  } catch (error) {
    return badPattern(messageOf(error));
  }
};
