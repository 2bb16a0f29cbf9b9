import type { Statement } from "../types.ts";

export type Op = Statement["op"];

/** What an operation takes. How many targets, and the order of the slots, is the grammar's business. */
export interface Signature {
  /** `lines` admits anchors; `numbers` does not; `minutes` is one positive number, or else dropped. */
  scope: "lines" | "numbers" | "minutes" | "none";
  /** How a pattern may be written besides as an option: any bare text, or only text that starts with a sigil. */
  pattern: "bare" | "sigil" | "option" | "none";
  /** A `message` shows code without running it; an `answer` shows everything. */
  body: "none" | "text" | "file" | "message" | "answer" | "pattern";
  /** The slots after the name, as an example for diagnostics. */
  form: string;
}

const READ: Signature = { scope: "lines", pattern: "bare", body: "none", form: "(path) <1,20> /pattern/" };
const FOLD: Signature = { ...READ, form: "(log:///1/2) <1,20>" };
const COPY: Signature = { scope: "lines", pattern: "option", body: "none", form: "(from) <1,20> (to) <-1>" };
const WORK: Signature = { scope: "none", pattern: "none", body: "message", form: "(worker://name)" };

const SIGNATURES: Record<Op, Signature> = {
  NOTE: { scope: "none", pattern: "none", body: "text", form: "" },
  FIND: { ...READ, scope: "numbers", form: "(glob) <1,20> /pattern/" },
  READ,
  EDIT: { scope: "lines", pattern: "sigil", body: "file", form: "(path) <1,20>" },
  COPY,
  MOVE: COPY,
  KILL: READ,
  SEND: { scope: "numbers", pattern: "none", body: "message", form: "(recipient)" },
  WAIT: { scope: "minutes", pattern: "none", body: "text", form: "<5>" },
  WORK,
  FORK: WORK,
  BARE: { ...WORK, form: "(prompt.md)" },
  OPEN: FOLD,
  FOLD,
  LOOK: { scope: "lines", pattern: "option", body: "pattern", form: "(path) <1,20>" },
  EXEC: { scope: "numbers", pattern: "none", body: "text", form: '(script) <5,1> [{"cwd":"web"}]' },
};

const ANSWER: Signature = { scope: "lines", pattern: "option", body: "answer", form: "" };
const REPLY: Signature = { ...SIGNATURES.SEND, scope: "none", form: "" };

export function signatureOf(op: Op, targeted: boolean): Signature {
  if (op === "KILL" && !targeted) return ANSWER;
  return op === "SEND" && !targeted ? REPLY : SIGNATURES[op];
}

export const needsTarget = (op: Op): boolean => op === "FIND" || op === "READ" || op === "EDIT" || isTransfer(op);

export const isTransfer = (op: Op): op is "COPY" | "MOVE" => op === "COPY" || op === "MOVE";

/** OPEN and FOLD are everyday words in capitals too, so alone on a line they are prose. */
export const isEverydayWord = (op: Op): boolean => op === "OPEN" || op === "FOLD";

export interface Name {
  op: Op;
  /** The native name, or an executor's registered spelling. */
  spelling: string;
}

/** What a word written against a fence names, if anything. */
export type Vocabulary = (word: string) => Name | undefined;

const NATIVE = new Map(
  (Object.keys(SIGNATURES) as Op[]).filter((op) => op !== "EXEC").map((op) => [op as string, { op, spelling: op }]),
);

export const nativeName = (word: string): Name | undefined => NATIVE.get(word);

export function vocabularyOf(executors: readonly string[] = []): Vocabulary {
  const executor = (word: string): Name | undefined => {
    const lower = word.toLowerCase();
    const spelling =
      executors.find((name) => name === word) ??
      executors.find((name) => name.toLowerCase() === lower) ??
      (lower === "sh" ? lower : undefined);
    if (spelling) return { op: "EXEC", spelling };
    return lower === "js" ? executor("node") : undefined;
  };
  return (word) => nativeName(word) ?? executor(word);
}
