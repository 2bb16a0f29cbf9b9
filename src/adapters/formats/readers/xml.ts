import { DOMParser, type Document, Node, ParseError } from "@xmldom/xmldom";
import { Lines } from "../../../core/text/lines.ts";
import { type Dom, type Issue, nodesOf, type Reader, type Span, strictly } from "../views.ts";

type Position = { lineNumber?: number; columnNumber?: number };

/** The library says only where a node starts. It ends where the next begins, or at its parent's closing tag. */
function spansOf(text: string, document: Document, offsetOf: (position: Position) => number): Map<Node, Span> {
  const spans = new Map<Node, Span>([[document, { start: 0, end: text.length }]]);
  for (const node of nodesOf(document)) {
    const { parentNode, nextSibling, nodeName, nodeType } = node;
    const start = offsetOf(node);
    if (nodeType === Node.ATTRIBUTE_NODE) {
      // An attribute's position is that of its opening quote.
      spans.set(node, {
        start: text.lastIndexOf(nodeName, start),
        end: text.indexOf(text.charAt(start), start + 1) + 1,
      });
    } else if (parentNode) {
      const outer = spans.get(parentNode)?.end ?? text.length;
      const last = parentNode === document ? outer : text.lastIndexOf("</", outer - 1);
      const limit = nextSibling ? offsetOf(nextSibling) : last;
      spans.set(node, { start, end: nodeType === Node.TEXT_NODE ? limit : text.lastIndexOf(">", limit - 1) + 1 });
    }
  }
  return spans;
}

export const readXml: Reader<Dom> = (text) => {
  const lines = new Lines(text);
  const offsetOf = ({ lineNumber, columnNumber }: Position): number =>
    lines.start(lineNumber || 1) + (columnNumber ?? 1) - 1;
  const hasDoctype = text.includes("<!DOCTYPE");
  const issues: Issue[] = [];
  const parser = new DOMParser({
    // The default also takes U+0085 and U+2028 for line ends, which would shift every position after one.
    normalizeLineEndings: (source) => source.replace(/\r\n?/g, "\n"),
    onError(_level, cause, context) {
      // A document type may define entities, and none is ever loaded or expanded.
      const isHarmless = cause.includes("replacement character") || (hasDoctype && cause.includes("entity not found"));
      if (!isHarmless) issues.push({ offset: offsetOf(context.locator ?? {}), cause });
    },
  });
  try {
    const document = parser.parseFromString(text, "text/xml");
    return strictly({ document, isHtml: false, spans: spansOf(text, document, offsetOf) }, issues);
  } catch (error) {
    if (error instanceof ParseError) return { issues };
    throw error;
  }
};
