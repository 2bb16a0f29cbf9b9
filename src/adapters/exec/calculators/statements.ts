/** A comment, something quoted, a word or any other character. What is left open runs to the end, as in SQLite. */
const TOKEN = /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|[\w$\u0080-\uffff]+|\S/g;

const STARTS_TRIGGER = /^(EXPLAIN (QUERY PLAN )?)?CREATE (TEMP |TEMPORARY )?TRIGGER\b/i;

/** A trigger's body has semicolons of its own, and ends only at `; END`. */
function isWhole(tokens: string[]): boolean {
  return !STARTS_TRIGGER.test(tokens.slice(0, 6).join(" ")) || /^; END$/i.test(tokens.slice(-2).join(" "));
}

/** The statements of a script. The driver for files would run the first and silently drop the rest. */
export function* statementsOf(sql: string): Generator<string> {
  let start = 0;
  let tokens: string[] = [];
  for (const { 0: token, index } of sql.matchAll(TOKEN)) {
    if (token.startsWith("--") || token.startsWith("/*")) continue;
    if (tokens.length === 0) start = index;
    if (token !== ";" || !isWhole(tokens)) tokens.push(token);
    else if (tokens.length > 0) {
      yield sql.slice(start, index);
      tokens = [];
    }
  }
  if (tokens.length > 0) yield sql.slice(start);
}
