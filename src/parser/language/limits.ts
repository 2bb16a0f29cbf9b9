/** Past one of these the parser answers at once, with a diagnostic. */
export const LIMITS = {
  /** UTF-16 units in one text. */
  characters: 16_000_000,
  /** Fence lines, naked operation names and tool calls in one text. */
  fences: 100_000,
  /** UTF-16 units in one pattern. */
  patternLength: 4_096,
  /** Brackets open at once in an XPath or JSONPath. */
  patternDepth: 32,
  /** JSONPath functions inside one another. Each level triples the time that a faulty path takes to refuse. */
  functionDepth: 4,
} as const;
