import { isObject, optionObjects, parseJson } from "../language/json.ts";
import type { Op, Signature } from "../language/operations.ts";
import { advisory, type Finding } from "../language/report.ts";
import { readScope } from "../language/scope.ts";
import { clip } from "../language/text.ts";
import { type Heading, has, type Lapse, quoteHeading, type Slot, signatureFor, slot, writeSlot } from "./slots.ts";

/** Something forgiven, which the model is told about. */
type Remark = [about: Slot, what: string];

const LAPSES: Record<Lapse, (written: string) => string> = {
  arrow: (target) => `The log's arrow notation was read as the target ${target}.`,
  dot: (aside) => `The words after \`·\` were read as the aside ${aside}.`,
  "inside-target": (scope) => `The scope ${scope} stood inside the parentheses, and was read as following them.`,
  "row-number": (scope) => `The line number in front of ${scope} was dropped; the anchor is enough.`,
  "bare-anchor": (scope) => `An anchor with no angle brackets was read as the scope ${scope}.`,
  "after-pattern": (written) => `${written} came after the pattern, and was read as coming before it.`,
  unclosed: () => "The aside had no closing `-->`, and was read to the end of the line.",
};

const quote = (written: Slot): string => `\`${clip(writeSlot(written), 64)}\``;

/**
 * Rewrites near misses that have one reading into the taught form, which is all that the grammar knows.
 * Adds an advisory for each that the model should hear about.
 */
export function tolerate(heading: Heading, takesJsonBody: boolean, findings: Finding[]): Slot[] {
  const signature = signatureFor(heading);
  const remarks: Remark[] = [];
  let slots = heading.slots.filter((written) => keeps(written, heading, signature, remarks));
  if (!takesJsonBody) slots = liftBareObject(slots, heading, signature, remarks);
  slots = reorder(slots, heading);

  for (const kept of slots) if (kept.lapse) remarks.push([kept, LAPSES[kept.lapse](quote(kept))]);
  const proper = remarks.length > 0 ? quoteHeading(heading.name, slots) : "";
  for (const [{ at }, what] of remarks)
    findings.push(advisory(heading.base + at, `${what} Next time write ${proper}.`));
  return slots;
}

function keeps(written: Slot, { name, slots }: Heading, signature: Signature, remarks: Remark[]): boolean {
  if (name.op === "WAIT" && written.kind === "options") return false;
  if (name.op === "WAIT" && written.kind === "scope") return isHorizon(written, slots);

  if (written.kind === "charge") {
    remarks.push([written, `${quote(written)} is the token count of a log row, not a slot, and was ignored.`]);
  } else if (written.kind === "scope" && signature.scope === "none" && written.lapse !== "unclosed") {
    const who = name.op === "SEND" ? "A `SEND` with no recipient" : `\`${name.spelling}\``;
    remarks.push([written, `${who} has no scope, so ${quote(written)} was dropped.`]);
  } else {
    return true;
  }
  return false;
}

/** WAIT keeps its first scope if that is a number of minutes. */
function isHorizon(written: Slot, slots: readonly Slot[]): boolean {
  const [minutes, ...rest] = readScope(written.text)?.marks ?? [];
  const first = slots.find(({ kind }) => kind === "scope");
  return written === first && !written.lapse && typeof minutes === "number" && minutes > 0 && rest.length === 0;
}

function liftBareObject(slots: Slot[], { name }: Heading, { body }: Signature, remarks: Remark[]): Slot[] {
  const takesOptions = name.op === "EXEC" || name.op === "SEND" || (body === "message" && has(slots, "target"));
  const words = takesOptions ? slots.find(({ kind }) => kind === "text") : undefined;
  if (!words || has(slots, "options") || !isObject(parseJson(words.text))) return slots;
  remarks.push([words, "A bare `{…}` was read as the option block."]);
  return slots.map((each) => (each === words ? slot("options", words.text, words.at) : each));
}

/** Moves text and aside to the end, and a target to the front, past the slots that leave no doubt. */
function reorder(slots: Slot[], { name }: Heading): Slot[] {
  return slots.length < 2 ? slots : toEnd(toEnd(targetFirst(slots, name.op), "text"), "aside");
}

function targetFirst(slots: Slot[], op: Op): Slot[] {
  const at = slots.findIndex(({ kind }) => kind === "target");
  const passable = ({ kind }: Slot) => kind === "scope" || (kind === "options" && op === "EXEC");
  return at > 0 && slots.slice(0, at).every(passable) ? [...slots.slice(at, at + 1), ...slots.toSpliced(at, 1)] : slots;
}

function toEnd(slots: Slot[], kind: "text" | "aside"): Slot[] {
  const at = slots.findIndex((each) => each.kind === kind);
  if (at < 0 || at === slots.length - 1) return slots;
  const passable = (later: Slot) =>
    later.kind === "options"
      ? kind === "text" || optionObjects(later.text) !== undefined
      : later.kind !== "target" && later.kind !== kind;
  return slots.slice(at + 1).every(passable) ? [...slots.toSpliced(at, 1), ...slots.slice(at, at + 1)] : slots;
}
