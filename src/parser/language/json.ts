export type JsonObject = Record<string, unknown>;

const JSON_START = /^\s*(?:[[{"\d-]|true|false|null)/;

/** The value, or undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  // Most text is prose, and an exception costs more than parsing a whole turn.
  if (!JSON_START.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The objects in an option block's inner text, or undefined if it holds anything else. */
export function optionObjects(inner: string): JsonObject[] | undefined {
  const items = parseJson(`[${inner}]`);
  return Array.isArray(items) && items.every(isObject) ? items : undefined;
}

/** Where the `[` or `{` at `at` is closed, or -1. Brackets of its kind nest, and double-quoted strings hide theirs. */
export function bracketEnd(text: string, at: number): number {
  const open = text[at];
  const close = open === "[" ? "]" : "}";
  let depth = 0;
  let quoted = false;
  for (let i = at; i < text.length; i++) {
    const char = text[i];
    if (char === '"') quoted = !quoted;
    else if (quoted) i += char === "\\" ? 1 : 0;
    else if (char === open) depth++;
    else if (char === close && --depth === 0) return i + 1;
  }
  return -1;
}
