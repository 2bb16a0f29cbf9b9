import { matchEnd, matchFrom, skipWhitespace } from "../language/text.ts";

/** DeepSeek prefixes every tag name with this; the bars are U+FF5C. */
export const DSML = "(?:[｜|]{1,2}DSML[｜|]{1,2} ?)?";

/** The inside of an opening tag, after its name. */
export interface Tag {
  /** An `=NAME`, and any slots written among the attributes. */
  slots: string;
  attributes: [name: string, value: string][];
  selfClosing: boolean;
  end: number;
}

/** A value may hold quotes of its own, so one ends it only before something that can follow an attribute. */
const ATTRIBUTE =
  /([\w-]{1,64})=(?:(["'])(.*?)(?:\2(?=\s+[\w-]{1,64}=|[ \t]*\/?>|[ \t]+[(<[]|[ \t]*(?:\r?\n|$))|(?=\r?\n|$))|([\w./-]+?)(?=\s|\/?>))/y;
const SLOT = /\((?:[^()\n]|\([^()\n]{0,256}\)){0,1024}\)|<!--.*?-->|<[-\d@][^<>\n]*>|[^\s<>]+/y;
const SPACE = /[ \t]*/y;
const TAG_END = /\/?>/y;

/** Reads on from a tag's name. Models drop quotes and brackets, so the end of the line ends a tag as well. */
export function readTag(text: string, from: number): Tag {
  const tag: Tag = { slots: "", attributes: [], selfClosing: false, end: from };
  for (;;) {
    const at = matchEnd(SPACE, text, tag.end);
    const end = matchEnd(TAG_END, text, at);
    if (end >= 0) return { ...tag, selfClosing: text[at] === "/", end };

    const next = skipWhitespace(text, at);
    const attribute = matchFrom(ATTRIBUTE, text, next);
    // On a later line, `x=1` is as likely to be the start of a script.
    if (attribute && (next === at || (attribute[2] && /\s/.test(text.charAt(next - 1)) && text[next - 1] !== "\n"))) {
      const [whole, name = "", quote, quoted, plain] = attribute;
      const unquoted = quote && !whole.slice(name.length + 2).endsWith(quote);
      const value = quoted ?? plain ?? "";
      tag.attributes.push([name, unquoted ? value.replace(/^([^<]*|.*>)>$/, "$1") : value]);
      tag.end = next + whole.length;
      if (unquoted) return tag;
      continue;
    }

    const slotEnd = matchEnd(SLOT, text, at);
    if (slotEnd < 0) return tag;
    tag.slots += text.slice(tag.end, slotEnd);
    tag.end = slotEnd;
  }
}
