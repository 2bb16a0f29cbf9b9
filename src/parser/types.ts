/** A point in the source: line from 1, column from 0 in code points. `0,0` means unknown. */
export interface Position {
  line: number;
  column: number;
}

export interface LocalTarget {
  kind: "local";
  raw: string;
  /** The channel after the first `#`. */
  fragment?: string;
}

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

export type Target = LocalTarget | UrlTarget;

/** A number as written, or an anchor such as `@k3Pq9` or `@k3Pq9+2`. */
export type Mark = number | string;

export interface Scope {
  marks: Mark[];
}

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

export interface PlainStatement extends Common, Selection {
  op: "NOTE" | "FIND" | "READ" | "EDIT" | "KILL" | "WAIT" | "WORK" | "FORK" | "BARE" | "OPEN" | "FOLD" | "LOOK";
  body: string | null;
}

export interface SendStatement extends Common, Selection {
  op: "SEND";
  body: { raw: string; json: unknown } | null;
}

export interface ExecStatement extends Common, Selection {
  op: "EXEC";
  executor: string;
  body: string | null;
}

export interface TransferStatement extends Common {
  op: "COPY" | "MOVE";
  source: Selection;
  destination: Selection;
}

export type Statement = PlainStatement | SendStatement | ExecStatement | TransferStatement;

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

export interface ParseResult {
  statements: Statement[];
  diagnostics: Diagnostic[];
  outside: OutsideText[];
  /** Nothing at or after `from` was read. */
  unparsedTail?: { from: Position; reason: string };
}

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
