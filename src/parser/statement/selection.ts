import { example, malformedScope } from "../heading/refusals.ts";
import { type Heading, type Slot, signatureFor } from "../heading/slots.ts";
import type { SelectionSyntax } from "../heading/syntax.ts";
import { optionObjects } from "../language/json.ts";
import { readMatcher } from "../language/matcher.ts";
import { advisory, type Finding, hardError, isFault } from "../language/report.ts";
import { readScope, writeScope } from "../language/scope.ts";
import { parseTarget, parseTargetGroup, unescapeTarget } from "../language/target.ts";
import { clip } from "../language/text.ts";
import type { Matcher, Scope, Selection, Target } from "../types.ts";

/** Gives the slots of a selection their values. A slot that has none is null, and adds an error to `findings`. */
export function readSelection(
  heading: Heading,
  { target, scope, blocks }: SelectionSyntax,
  findings: Finding[],
): Selection {
  const selection: Selection = {
    target: target ? targetOf(heading, target, findings) : null,
    scope: scope ? scopeOf(heading, scope, findings) : null,
    metadata: blocks.length > 0 ? blocks.map(({ text }) => text) : null,
    matcher: null,
  };
  const [block] = blocks;
  if (block && blocks.length === 1 && signatureFor(heading).pattern !== "none") {
    liftPattern(selection, block.text, heading.base + block.at, findings);
  }
  return selection;
}

function targetOf({ name, base }: Heading, written: Slot, findings: Finding[]): Target | null {
  const raw = unescapeTarget(written.text);
  const takesGroup = name.op === "READ" || name.op === "KILL" || name.op === "OPEN" || name.op === "FOLD";
  const target = parseTarget(raw) ?? (takesGroup ? parseTargetGroup(raw) : undefined);
  if (target) return target;

  const scheme = clip(raw.slice(0, raw.indexOf(":")), 64);
  const [message, recovery] =
    raw === ""
      ? ["The target is empty.", example(name)]
      : [
          "The target starts as a URL does, but its host or port is not valid.",
          `Write \`${name.spelling} (${scheme}://host/path)\`, or \`${name.spelling} (${scheme}:///path)\` with no host.`,
        ];
  findings.push(hardError(base + written.at, "visitor", message, recovery));
  return null;
}

function scopeOf(heading: Heading, written: Slot, findings: Finding[]): Scope | null {
  const scope = written.lapse === "unclosed" ? undefined : readScope(written.text);
  const anchored = scope && (scope.numbered || scope.marks.some((mark) => typeof mark === "string"));
  if (!scope || (anchored && signatureFor(heading).scope !== "lines")) {
    findings.push(malformedScope(heading, written));
    return null;
  }
  if (scope.numbered) {
    const message = `An anchor has five characters after its \`@\`; a line number has no \`@\`. The scope was read as \`${clip(writeScope(scope), 64)}\`.`;
    findings.push(advisory(heading.base + written.at, message));
  }
  return { marks: scope.marks };
}

/** The `pattern` option belongs to the language. The block stays for its owner only if it says something else too. */
function liftPattern(selection: Selection, block: string, at: number, findings: Finding[]): void {
  const objects = optionObjects(block) ?? [];
  const pattern = objects.findLast((object) => "pattern" in object)?.pattern;
  if (pattern === undefined) return;
  if (typeof pattern !== "string") {
    const recovery = `Put it in double quotes: \`[{"pattern":"/text/"}]\`.`;
    findings.push(hardError(at, "visitor", "The `pattern` option must be a string.", recovery));
    return;
  }
  selection.matcher = matcherOf(pattern, at, findings);
  if (objects.flatMap(Object.keys).every((key) => key === "pattern")) selection.metadata = null;
}

export function matcherOf(raw: string, at: number, findings: Finding[]): Matcher | null {
  const read = readMatcher(raw);
  if (isFault(read)) {
    findings.push(hardError(at, "visitor", read.message, read.recovery));
    return null;
  }
  if (read.advice) findings.push(advisory(at, read.advice));
  return read.matcher;
}
