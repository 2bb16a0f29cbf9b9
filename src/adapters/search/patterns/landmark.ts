import type { AST } from "@eslint-community/regexpp";
import { isSingle, runOf, type Single, unitOf } from "./syntax.ts";

/** The one character that an element repeats, or is. */
function singleOf(node: AST.Element | undefined): Single | undefined {
  const single = node?.type === "Quantifier" ? node.element : node;
  return single && isSingle(single) ? single : undefined;
}

const requiredOf = (node: AST.Element | undefined): Single | undefined =>
  node?.type === "Quantifier" && node.min === 0 ? undefined : singleOf(node);

/** A sequence without the brackets that only capture or group. */
const flattened = (elements: AST.Element[]): AST.Element[] =>
  elements.flatMap((node) => {
    const [only, other] = node.type === "Group" || node.type === "CapturingGroup" ? node.alternatives : [];
    return only && !other ? flattened(only.elements) : node;
  });

/**
 * What has to be on one side of a literal, from the literal outwards. A repeat is taken whole only if it stops at the
 * literal's next occurrence, so that looking for all of them reads the text a fixed number of times.
 */
function beside([near, far]: AST.Element[], literal: AST.Character[], regex: RegExp): string[] {
  const [repeated, next] = [singleOf(near), requiredOf(far)];
  const stops = repeated && literal.some(({ value }) => !runOf(repeated, regex).test(String.fromCodePoint(value)));
  if (near?.type === "Quantifier" && stops && next) return [`${unitOf(repeated)}{${near.min},}`, unitOf(next)];
  const required = requiredOf(near);
  return required ? [unitOf(required)] : [];
}

/**
 * The runtime tries `\w+\s*=` at every word, though it finds `=` many times faster. For a pattern in which only classes
 * come before the first literal, this gives the earliest place at or after an offset where a match could start, or -1.
 */
export function landmarkOf(
  alternative: AST.Alternative,
  regex: RegExp,
): ((text: string, from: number) => number) | undefined {
  const elements = flattened(alternative.elements);
  const at = elements.findIndex((node) => node.type === "Character");
  // An assertion takes no room.
  const lead = elements.slice(0, Math.max(0, at)).filter((node) => node.type !== "Assertion");
  const classes = lead.flatMap((node) => singleOf(node) ?? []);
  if (lead.length === 0 || classes.length < lead.length) return undefined;

  const literal: AST.Character[] = [];
  for (let node = elements[at]; node?.type === "Character"; node = elements[at + literal.length]) literal.push(node);
  const own = literal.map(unitOf).join("");
  const before = beside(lead.toReversed(), literal, regex).reverse().join("");
  const after = beside(elements.slice(at + literal.length), literal, regex).join("");
  const landmark = new RegExp(`${own}(?=${after})(?<=${before}${own})`, regex.flags);
  const runs = classes.map((node) => `${unitOf(node)}*`).join("");
  const reach = new RegExp(`(?<=(${runs}))`, regex.flags.replace("g", "y"));

  return (text, from) => {
    landmark.lastIndex = from;
    const found = landmark.exec(text);
    if (!found) return -1;
    reach.lastIndex = found.index - from;
    return found.index - (reach.exec(text.slice(from, found.index))?.[1]?.length ?? 0);
  };
}
