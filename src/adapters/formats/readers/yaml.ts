import { isMap, isNode, isScalar, isSeq, type Node, parseAllDocuments } from "yaml";
import { messageOf } from "../../../core/contracts/result.ts";
import { type Issue, type Reader, strictly, type Tree, wholeText } from "../views.ts";

/** Spans only. What an alias or a merge brings in has none, so it is reported at the place that brings it in. */
function spansOf(text: string, node: Node, issues: Issue[]): Tree {
  const [start, stop] = node.range ?? [0, 0];
  // A block runs on to the start of the next line.
  const end = start + text.slice(start, stop).trimEnd().length;
  if (isSeq(node)) return { start, end, children: node.items.map((item) => within(item, { start, end })) };
  if (!isMap(node)) return { start, end };

  function within(item: unknown, around: Tree): Tree {
    const tree = isNode(item) ? spansOf(text, item, issues) : undefined;
    return tree && tree.end > tree.start ? tree : { start: around.start, end: around.end, loose: true };
  }

  const children = new Map<string, Tree>();
  for (const { key, value } of node.items) {
    if (!isScalar(key) || typeof key.value === "symbol") continue;
    const [name, around] = [String(key.value ?? ""), spansOf(text, key, issues)];
    if (children.has(name)) issues.push({ offset: around.start, cause: `the key ${JSON.stringify(name)} is repeated` });
    children.set(name, within(value, around));
  }
  return { start, end, children };
}

/** Several documents make an array. */
export const readYaml: Reader<Tree> = (text) => {
  const issues: Issue[] = [];
  // The library's own check for repeated keys is quadratic.
  const options = { merge: true, uniqueKeys: false, prettyErrors: false, logLevel: "error" } as const;
  const trees = parseAllDocuments(text, options).flatMap((document): Tree[] => {
    for (const { pos, message } of document.errors) issues.push({ offset: pos[0], cause: message });
    const tree = document.contents && spansOf(text, document.contents, issues);
    if (!tree || tree.end === tree.start || issues.length > 0) return [];
    try {
      return [{ ...tree, value: JSON.parse(JSON.stringify(document.toJS())) }];
    } catch (error) {
      issues.push({ offset: tree.start, cause: messageOf(error) });
      return [];
    }
  });
  return strictly(trees.length > 1 ? wholeText(text, trees) : (trees[0] ?? wholeText(text, undefined)), issues);
};
