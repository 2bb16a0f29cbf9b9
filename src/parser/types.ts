/** A point in the source: line from 1, column from 0 in code points. `0,0` means unknown. */
export interface Position {
  line: number;
  column: number;
}

/** A target with no scheme: a path or a glob. */
export interface LocalTarget {
  kind: "local";
  raw: string;
  /** The channel after the first `#`. */
  fragment?: string;
}

/** A target that starts with `scheme://`. */
export interface UrlTarget {
  kind: "url";
  raw: string;
  /** Lower case, without the colon. */
  scheme: string;
  username: string | null;
  password: string | null;
  hostname: string | null;
  port: number | null;
  pathname: string;
  query: string | null;
  fragment: string | null;
}

/** What a statement names in its parentheses. */
export type Target = LocalTarget | UrlTarget;

/** A number as written, or an anchor such as `@k3Pq9` or `@k3Pq9+2`. */
export type Mark = number | string;

/** The lines or positions written between `<` and `>`. */
export interface Scope {
  marks: Mark[];
}

/** A statement's pattern, and the dialect that it is in. */
export type Matcher =
  | { dialect: "regex"; raw: string; pattern: string; flags: string }
  | { dialect: "glob" | "xpath" | "jsonpath" | "semantic" | "graph"; raw: string };

/** What an operation acts on. Absent slots are null. */
export interface Selection {
  target: Target | null;
  scope: Scope | null;
  /** The inner text of each option block. */
  metadata: string[] | null;
  matcher: Matcher | null;
}

/** Why a statement may not be what its author meant. The engine refuses its effects. */
export interface Doubt {
  kind:
    | "cut-off"
    | "narrower-heading"
    | "example-in-body"
    | "joined-body"
    | "uncertain-end"
    | "inside-markup"
    | "uncertain-call"
    | "unfenced-answer"
    | "ignored-body";
  /** What was read. */
  message: string;
  /** What to write instead. */
  recovery: string;
}

interface Common {
  aside: string | null;
  position: Position;
  doubt: Doubt | null;
}

/** An operation with at most one target, and a body of plain text. */
export interface PlainStatement extends Common, Selection {
  op: "NOTE" | "FIND" | "READ" | "EDIT" | "KILL" | "WAIT" | "WORK" | "FORK" | "BARE" | "OPEN" | "FOLD" | "LOOK";
  body: string | null;
}

/** A message, with its body as text and as JSON where it is that. */
export interface SendStatement extends Common, Selection {
  op: "SEND";
  body: { raw: string; json: unknown } | null;
}

/** A fence whose tag is an executor, such as `sh`. */
export interface ExecStatement extends Common, Selection {
  op: "EXEC";
  executor: string;
  body: string | null;
}

/** A COPY or a MOVE. */
export interface TransferStatement extends Common {
  op: "COPY" | "MOVE";
  source: Selection;
  destination: Selection;
}

/** One fenced operation. `op` tells which. */
export type Statement = PlainStatement | SendStatement | ExecStatement | TransferStatement;

/** A fault in the text, or a remark on how it was read. */
export interface Diagnostic extends Position {
  /** An error costs its statement; a warning never does. */
  severity: "error" | "warning";
  source: "lexer" | "parser" | "visitor";
  message: string;
  /** Errors only: the form that works. */
  recovery?: string;
}

/** A span between statements that is not all whitespace, exactly as written. */
export interface OutsideText {
  text: string;
  position: Position;
}

/** All that a text was read as. Each list is in source order. */
export interface ParseResult {
  statements: Statement[];
  diagnostics: Diagnostic[];
  outside: OutsideText[];
  /** Nothing at or after `from` was read. */
  unparsedTail?: { from: Position; reason: string };
}

/** How to read a text. */
export interface ParseOptions {
  /** Executor names besides `sh`. */
  executors?: readonly string[];
  /** The executors whose body is JSON. */
  jsonBodyExecutors?: readonly string[];
  /** Whether `body` is well-formed for `executor`. A reading whose body is not counts as repaired. */
  checkBody?: (executor: string, body: string) => boolean;
  /** Default: `model`. */
  tier?: "model" | "program" | "client";
  /** The text was cut off by an output limit, so a block with no closer is doubtful. */
  cutOff?: boolean;
}
