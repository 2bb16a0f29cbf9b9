import { type Name, type Signature, signatureOf } from "../language/operations.ts";
import { clip } from "../language/text.ts";

/** One piece of a heading. A `charge` is the token count of a log row; a `stray` is a character that fits nowhere. */
export interface Slot {
  kind: "target" | "scope" | "options" | "text" | "aside" | "charge" | "stray";
  /** Without its delimiters. */
  text: string;
  /** Its offset in the line. */
  at: number;
  /** How it departs from the taught form, if it does. */
  lapse?: Lapse | undefined;
}

export type Lapse = "arrow" | "dot" | "inside-target" | "row-number" | "bare-anchor" | "after-pattern" | "unclosed";

/** A heading as written: scanned, but neither parsed nor judged. */
export interface Heading {
  name: Name;
  slots: Slot[];
  /** The offset of its line in the source. The other offsets count from there. */
  base: number;
  end: number;
  /** What ended the statement on its heading line, if anything did. */
  closedBy: "closer" | "opener" | null;
  /** Where the next opener on the line starts, or -1. */
  next: number;
}

export const slot = (kind: Slot["kind"], text: string, at: number, lapse?: Lapse): Slot => ({ kind, text, at, lapse });

export function has(slots: readonly Slot[], kind: Slot["kind"]): boolean {
  for (const each of slots) if (each.kind === kind) return true;
  return false;
}

export const signatureFor = ({ name, slots }: Pick<Heading, "name" | "slots">): Signature =>
  signatureOf(name.op, has(slots, "target"));

export const takesBarePattern = ({ pattern }: Signature): boolean => pattern === "bare" || pattern === "sigil";

/** Any text, made fit to stand inside an aside. */
export const asAside = (text: string): string =>
  text
    .replace(/\r?\n/g, " ")
    .replace(/-(?=->)/g, "- ")
    .trim();

export function writeSlot({ kind, text }: Pick<Slot, "kind" | "text">): string {
  if (kind === "target") return `(${text})`;
  if (kind === "scope") return `<${text}>`;
  if (kind === "options") return `[${text}]`;
  return kind === "aside" ? `<!-- ${text} -->` : text;
}

/** A heading in backticks, for a diagnostic. */
export const quoteHeading = (name: Name, slots: readonly Pick<Slot, "kind" | "text">[]): string =>
  `\`${clip([name.spelling, ...slots.map(writeSlot)].join(" "))}\``;
