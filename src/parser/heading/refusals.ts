import { isTransfer, type Name, type Signature, signatureOf } from "../language/operations.ts";
import { type Finding, hardError } from "../language/report.ts";
import { readScope } from "../language/scope.ts";
import { escapeTarget } from "../language/target.ts";
import { clip } from "../language/text.ts";
import { type Heading, has, quoteHeading, type Slot, signatureFor, slot, writeSlot } from "./slots.ts";

const SCOPES: Record<Signature["scope"], string> = {
  lines: "line numbers or anchors, such as `<7>`, `<7,9>`, `<1,-1>`, `<7,3,8,5>` or `<@k3Pq9>`",
  numbers: "numbers only, such as `<1>` or `<1,20>`",
  minutes: "a number of minutes",
  none: "no scope",
};

const write = (name: Name, slots: readonly Slot[]): string => `Write the heading as ${quoteHeading(name, slots)}.`;

/** The example heading of an operation, for when nothing that the model wrote can be kept. */
export const example = (name: Name): string => write(name, [slot("text", signatureOf(name.op, true).form, 0)]);

/** The model's own slots, less those that cannot stand, in the taught order. */
function salvage(heading: Heading, slots: readonly Slot[]): string {
  const { name } = heading;
  const first = (kind: Slot["kind"]) => slots.filter((each) => each.kind === kind).slice(0, 1);
  if (name.op === "NOTE") return `${write(name, first("aside"))} The note goes on the lines below.`;
  if (isTransfer(name.op)) {
    const words = first("text").flatMap(({ text }) => text.split(/\s+/).filter((word) => /[./]\w/.test(word)));
    const paths = [...slots.filter(({ kind }) => kind === "target").map(({ text }) => text), ...words];
    const [from = "from", to = "to"] = paths;
    return write(name, [slot("target", from, 0), ...first("scope"), slot("target", to, 0)]);
  }
  const lacksTarget = !has(slots, "target") && signatureFor(heading).scope === "none" && name.op !== "SEND";
  const target = lacksTarget ? [slot("text", signatureFor(heading).form, 0)] : first("target");
  const words = has(slots, "stray") ? [] : first("text");
  return write(name, [...target, ...first("scope"), ...first("options"), ...words, ...first("aside")]);
}

/** Explains the slot at `index`, which the grammar could not place. */
export function misplaced(heading: Heading, slots: readonly Slot[], index: number): Finding {
  // An aside with more after it is the fault even where the grammar stops at the aside itself.
  const at =
    slots[index]?.kind === "aside" && slots[index - 1]?.kind !== "aside" && slots[index + 1] ? index + 1 : index;
  const offender = slots[at];
  const message = whyMisplaced(heading.name, slots.slice(0, at), offender);
  return hardError(heading.base + (offender?.at ?? heading.end), "parser", message, salvage(heading, slots));
}

function whyMisplaced({ op, spelling }: Name, before: readonly Slot[], offender: Slot | undefined): string {
  const name = `\`${spelling}\``;
  const targets = before.filter(({ kind }) => kind === "target").length;
  const written = offender && `\`${clip(writeSlot(offender), 64)}\``;
  const previous = before.at(-1)?.kind;

  if (previous === "aside") return `The aside ends a heading, but ${written} follows it.`;
  if (op === "NOTE") return `${name} takes no ${offender?.kind}, but has ${written}.`;
  if (offender?.kind === "scope" && has(before, "scope")) return `${written} is a second scope for one target.`;
  if (offender?.kind === "options" && targets === 0) return `The option block ${written} must follow a target.`;
  if (isTransfer(op) && targets < 2) return `${name} lacks its ${targets === 0 ? "source" : "destination"} target.`;
  if (offender?.kind !== "target") return `${name} has no place for ${written} in its heading.`;
  if (targets === 0) return `The option block stands before the target ${written}, and must follow it.`;
  return `${name} takes ${isTransfer(op) ? "two targets" : "one target"}; ${written} is one too many.`;
}

/** The first fault in a heading's characters, if it has one. */
export function unreadable(heading: Heading): Finding | undefined {
  const { name, slots, base } = heading;
  const fault = slots.find(({ kind, lapse }) => kind === "stray" || (kind === "target" && lapse === "unclosed"));
  if (!fault) return undefined;

  const refuse = (message: string, recovery: string) => hardError(base + fault.at, "lexer", message, recovery);
  if (fault.kind === "target") {
    const path = slot("target", escapeTarget(/^[^\s<`]*/.exec(fault.text)?.[0] || "path"), 0);
    return refuse("The target has no closing `)` on its line.", write(name, [path]));
  }
  if (!fault.lapse) {
    return refuse(`A stray \`${fault.text}\` stands between the slots of the heading.`, salvage(heading, slots));
  }
  const spelled = slots.flatMap(({ kind, text }) =>
    kind === "target" ? slot(kind, text.replaceAll("<", "%3C"), 0) : [],
  );
  return refuse(
    "A target cannot hold `<`.",
    `A scope follows the \`)\`. If the name has a \`<\`: ${quoteHeading(name, spelled)}.`,
  );
}

export function malformedScope(heading: Heading, scope: Slot): Finding {
  const { name, slots, base } = heading;
  const accepted = signatureFor(heading).scope;
  const written = clip(`<${scope.text}${scope.lapse === "unclosed" ? "" : ">"}`, 64);
  const numbers =
    scope.text
      .match(/(?<![\w@])-?\d+\b/g)
      ?.slice(0, 2)
      .join(",") ?? "";
  const anchor = accepted === "lines" ? /@[0-9A-Za-z]{5}\b/.exec(scope.text)?.[0] : undefined;
  // The whole text is a fair guess for what only reads; for a write it would be an invitation to lose a file.
  const guess = anchor ?? (readScope(numbers) ? numbers : name.op === "READ" || name.op === "FIND" ? "1,-1" : "1,20");
  const mended = slots.flatMap((each) => (each !== scope ? each : accepted === "none" ? [] : slot("scope", guess, 0)));
  const message = `\`${written}\` is not a scope that \`${name.spelling}\` can read: it takes ${SCOPES[accepted]}.`;
  return hardError(base + scope.at, "lexer", message, write(name, mended));
}

export function bareTarget({ name, base }: Heading, slots: readonly Slot[], words: Slot): Finding {
  const [path = "", ...rest] = words.text.split(/\s+/);
  const target = slot("target", escapeTarget(path.replace(/^(["'`])(.+)\1$/, "$2")), 0);
  const others = slots.flatMap((each) =>
    each !== words ? each : rest.length > 0 ? slot("text", rest.join(" "), 0) : [],
  );
  const message = `\`${name.spelling}\` needs its target in parentheses, and \`${clip(path, 64)}\` has none.`;
  return hardError(base + words.at, "parser", message, write(name, [target, ...others]));
}

export function quotedText({ name, base }: Heading, slots: readonly Slot[], words: Slot): Finding {
  const pattern = slot("options", JSON.stringify({ pattern: words.text.replace(/^`+|`$/g, "") }), 0);
  const message =
    "Text in backticks was not expected here: only a pattern with a sigil, such as a regex, may be quoted.";
  return hardError(
    base + words.at,
    "parser",
    message,
    write(
      name,
      slots.map((each) => (each === words ? pattern : each)),
    ),
  );
}
