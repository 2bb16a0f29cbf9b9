const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** An escaped wildcard, stars, a class, braces with a choice in them, or one character. */
const TOKEN = /\\[*?[\]{}]|\*+|\[[!^]?[^\]]+\]|\{[^{},]*,[^{}]*\}|./gs;
const ONE_CHARACTER = "(?:[\\ud800-\\udbff][\\udc00-\\udfff]|[^\\r\\n\\u2028\\u2029\\ud800-\\udfff])";

function characterClass(token: string): string {
  const negated = token[1] === "!" || token[1] === "^";
  const members = token.slice(negated ? 2 : 1, -1);
  const ranges = members.replace(/(.)-(.)|./gs, (one, from?: string, to?: string) =>
    from && to && from <= to ? `${escaped(from)}-${escaped(to)}` : escaped(one).replaceAll("-", "\\-"),
  );
  return negated ? `[^\\r\\n${ranges}]` : `[${ranges}]`;
}

function translate(glob: string): string {
  return glob.replace(TOKEN, (token) => {
    if (token === "?") return ONE_CHARACTER;
    // Lazy, because a greedy repeat keeps a backtracking entry for each character of a long line.
    if (token[0] === "*") return ".*?";
    if (token.length === 1) return escaped(token);
    if (token[0] === "\\") return token;
    return token[0] === "[" ? characterClass(token) : `(?:${token.slice(1, -1).split(",").map(translate).join("|")})`;
  });
}

/**
 * A glob as a regular expression. It matches its own text wherever that occurs, since code is full of wildcard
 * characters. Any other line matches whole, if the wildcards fit it with or without its indentation.
 */
export function globSource(glob: string): string {
  const literal = escaped(glob);
  const wild = translate(glob);
  if (wild === literal) return literal;
  if (!/[^*]/.test(glob)) return "^.*";
  const indent = glob.startsWith("*") ? "" : "[ \\t]*";
  const trail = wild.endsWith(".*?") ? "" : "[ \\t]*";
  return `${literal}|^(?!.*?${literal})${indent}${wild}${trail}$`;
}
