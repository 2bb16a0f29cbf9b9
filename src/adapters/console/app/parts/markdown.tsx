import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChildren, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./code.tsx";
import { revealed } from "./text.tsx";

/** Only its lexer is used, and to that HTML is text like any other. */
const lexer = new MarkdownIt({ html: false });

const PLAIN_TAGS = new Set(["p", "ul", "li", "blockquote", "strong", "em", "s", "thead", "tbody", "tr"]);

const attribute = (token: Token, name: string): string => String(token.attrGet(name) ?? "");

/** A link's words can say anything, so what can be clicked is the address itself. */
function link(words: ComponentChildren[], address: string): ComponentChildren {
  const url = URL.parse(address);
  const isWeb = url?.protocol === "https:" || url?.protocol === "http:";
  const target = isWeb ? (
    <a href={url.href} target="_blank" rel="noopener noreferrer">
      {url.href}
    </a>
  ) : (
    <code>{revealed(address, "name")}</code>
  );
  return words.length === 0 ? target : [words, " (", target, ")"];
}

function container(token: Token, children: ComponentChildren[]): ComponentChildren {
  const { tag, hidden, markup } = token;
  if (hidden) return children;
  if (PLAIN_TAGS.has(tag)) return h(tag, null, children);
  if (tag === "a") return link(markup === "autolink" ? [] : children, attribute(token, "href"));
  if (tag === "ol") return <ol start={Number(attribute(token, "start") || 1)}>{children}</ol>;
  if (tag === "th" || tag === "td")
    return h(tag, { class: /right|center/.exec(attribute(token, "style"))?.[0] }, children);
  if (tag === "table") return <table>{children}</table>;
  // An answer's headings do not get to shape the page's outline.
  return /^h\d$/.test(tag) ? <h2 class={tag}>{children}</h2> : children;
}

function leaf(token: Token): ComponentChildren {
  switch (token.type) {
    case "inline":
      return elementsOf(token.children ?? []);
    case "fence":
    case "code_block":
      return <Code text={token.content.replace(/\n$/, "")} />;
    case "code_inline":
      return <code>{revealed(token.content, "code")}</code>;
    case "image":
      return link(["Image: ", revealed(token.content, "prose")], attribute(token, "src"));
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return revealed(token.content, "prose");
  }
}

/** Emphasis can nest without limit, and past this depth is left out. */
const MAX_DEPTH = 32;

function elementsOf(tokens: readonly Token[]): ComponentChildren[] {
  const top: ComponentChildren[] = [];
  const open: { token: Token; children: ComponentChildren[] }[] = [];
  let depth = 0;
  for (const token of tokens) {
    depth += token.nesting;
    if (token.nesting === 1 && depth <= MAX_DEPTH) open.push({ token, children: [] });
    const closed = depth < open.length ? open.pop() : undefined;
    const siblings = open.at(-1)?.children ?? top;
    if (closed) siblings.push(container(closed.token, closed.children));
    else if (token.nesting === 0) siblings.push(leaf(token));
  }
  return top;
}

export const Markdown = ({ text }: { text: string }): JSX.Element =>
  useMemo(() => <div class="markdown">{elementsOf(lexer.parse(text, {}))}</div>, [text]);
