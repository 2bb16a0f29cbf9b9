import { DOMImplementation, type Node } from "@xmldom/xmldom";
import { type DefaultTreeAdapterMap, parse, type Token } from "parse5";
import { attempt } from "../../system/errors.ts";
import type { Dom, Issue, Reader, Span } from "../views.ts";

type Parsed = DefaultTreeAdapterMap;

/** Parses as a browser does, so there is always a view. */
export const readHtml: Reader<Dom> = (text) => {
  const issues: Issue[] = [];
  const parsed = parse(text, {
    sourceCodeLocationInfo: true,
    scriptingEnabled: false,
    onParseError({ code, startOffset }) {
      if (!code.includes("doctype")) issues.push({ offset: startOffset, cause: code });
    },
  });
  const document = new DOMImplementation().createDocument(null, "");
  const spans = new Map<Node, Span>([[document, { start: 0, end: text.length }]]);

  function placed<T extends Node>(node: T, location: Token.Location | null | undefined): T {
    if (location) spans.set(node, { start: location.startOffset, end: location.endOffset });
    return node;
  }

  function copy(from: Parsed["childNode"]): Node | undefined {
    if ("value" in from) return document.createTextNode(from.value);
    if ("data" in from) return document.createComment(from.data);
    if (!("tagName" in from)) return undefined;
    // HTML allows names that XML does not, and that no XPath could spell.
    const element = attempt(() => document.createElement(from.tagName)) ?? document.createElement("_");
    for (const { name, value } of from.attrs) {
      const attribute = attempt(() => document.createAttribute(name));
      if (!attribute) continue;
      attribute.value = attribute.nodeValue = value;
      element.setAttributeNode(placed(attribute, from.sourceCodeLocation?.attrs?.[name.toLowerCase()]));
    }
    return withChildren(element, "content" in from ? from.content : from);
  }

  function withChildren(node: Node, from: Parsed["parentNode"]): Node {
    for (const child of from.childNodes) {
      const made = copy(child);
      if (made) node.appendChild(placed(made, child.sourceCodeLocation));
    }
    return node;
  }

  withChildren(document, parsed);
  return { view: { document, isHtml: true, spans }, issues };
};
