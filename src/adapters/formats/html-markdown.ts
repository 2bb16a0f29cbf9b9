import { NodeHtmlMarkdown } from "node-html-markdown";
import type { DefaultTreeAdapterMap } from "parse5";
import { nextTurn } from "../system/turn.ts";

type Parent = DefaultTreeAdapterMap["parentNode"];

/** The converter is synchronous, and quadratic in its output, so a longer page goes through it in pieces. */
const PIECE_LENGTH = 1 << 15;
/** Their children mean something else without them, so each piece of one is put back inside it. */
const CONTAINERS = new Set(["table", "thead", "tbody", "ul", "ol", "dl", "blockquote", "pre", "code"]);
const UNREAD = new Set(["head", "script", "style", "svg", "template"]);

/** A long page as pieces of HTML, each a run of whole elements. */
async function piecesOf(html: string): Promise<Iterable<string>> {
  const { Parser, serializeOuter } = await import("parse5");
  const parser = new Parser<DefaultTreeAdapterMap>({ sourceCodeLocationInfo: true });
  for (let at = 0; at < html.length; at += PIECE_LENGTH) {
    parser.tokenizer.write(html.slice(at, at + PIECE_LENGTH), at + PIECE_LENGTH >= html.length);
    await nextTurn();
  }

  function* split({ childNodes }: Parent, open: string, close: string): Generator<string> {
    let run = "";
    for (const child of childNodes.filter(({ nodeName }) => !UNREAD.has(nodeName))) {
      // An element that the source only implies has no location, and may be of any length.
      const { startOffset = 0, endOffset = html.length } = child.sourceCodeLocation ?? {};
      const isLong = "tagName" in child && endOffset - startOffset > PIECE_LENGTH;
      if (isLong || run.length > PIECE_LENGTH) {
        if (run.trim() !== "") yield open + run + close;
        run = "";
      }
      if (!isLong) run += serializeOuter(child);
      else if (!CONTAINERS.has(child.tagName)) yield* split(child, open, close);
      else yield* split(child, `${open}<${child.tagName}>`, `</${child.tagName}>${close}`);
    }
    if (run.trim() !== "") yield open + run + close;
  }
  return split(parser.document, "", "");
}

export async function htmlMarkdown(html: string): Promise<string> {
  const converter = new NodeHtmlMarkdown();
  if (html.length <= PIECE_LENGTH) return converter.translate(html);
  const parts: string[] = [];
  for (const piece of await piecesOf(html)) {
    parts.push(converter.translate(piece));
    await nextTurn();
  }
  return parts.filter((part) => part !== "").join("\n\n");
}
