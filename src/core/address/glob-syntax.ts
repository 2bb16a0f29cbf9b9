/** The first and last of some code points. */
export type Range = readonly [number, number];

/** What a glob is made of, once its spelling has been read. */
export type Part =
  | { kind: "character"; ranges: readonly Range[]; negated: boolean }
  | { kind: "choice"; options: Part[][] }
  /** Once or more. */
  | { kind: "repeat"; parts: Part[] }
  /** Any text within a segment but what the parts match. */
  | { kind: "except"; parts: Part[] }
  /** Takes nothing, and fails before a dot that has to be written. */
  | { kind: "unhidden" };

export const codeOf = (character: string): number => character.codePointAt(0) ?? 0;

const rangeOf = (from: string, to = from): Range => [codeOf(from), codeOf(to)];
const among = (...ranges: Range[]): Part => ({ kind: "character", ranges, negated: false });
const literal = (text: string): Part[] => Array.from(text, (character) => among(rangeOf(character)));
const choice = (...options: Part[][]): Part => ({ kind: "choice", options });
const repeat = (...parts: Part[]): Part => ({ kind: "repeat", parts });
const optional = (...parts: Part[]): Part => choice([], parts);

const UNHIDDEN: Part = { kind: "unhidden" };
const ANY: Part = { kind: "character", ranges: [], negated: true };
const SLASH = among(rangeOf("/"));
const STAR = [UNHIDDEN, optional(repeat(ANY))];
const FOLDERS = optional(repeat(...STAR, SLASH));

const NAMED_CLASSES = new Map(
  Object.entries({
    alnum: "a-zA-Z0-9",
    alpha: "a-zA-Z",
    ascii: "\0-\x7f",
    blank: " \t",
    cntrl: "\0-\x1f\x7f",
    digit: "0-9",
    graph: "!-~",
    lower: "a-z",
    print: " -~",
    punct: "!-/:-@[-`{-~",
    space: " \t-\r",
    upper: "A-Z",
    word: "a-zA-Z0-9_",
    xdigit: "a-fA-F0-9",
  }),
);

/** An escape, a class, a range in braces, the opening of an extglob, stars, or one character. */
const TOKEN =
  /\\.|\[[!^]?\]?(?:\[:[a-z]{4,6}:\]|\\.|[^\]\\])*\](?<!\[[!^]?\])|\{\w\.\.\w\}|[@?*+!]\(|(?:\*(?!\())+|./gsu;
const MEMBER = /\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?/gsu;

const rangesIn = (members: string): Range[] =>
  [...members.matchAll(MEMBER)].flatMap(([, name, from = "", to]) =>
    name ? rangesIn(NAMED_CLASSES.get(name) ?? "") : [rangeOf(from, to)],
  );

/** A class also matches its own text, since folders are named like `[id]`. */
function characterClass(token: string): Part {
  const negated = /^\[[!^]/.test(token);
  const ranges = rangesIn(token.slice(negated ? 2 : 1, -1));
  return choice([{ kind: "character", ranges, negated }], literal(token));
}

/** Brackets further in are text, which bounds the recursion over groups. */
const DEEPEST = 32;

interface Group {
  opener: string;
  options: Item[][];
}
type Item = string | Group;

/** Nests tokens by their braces and parentheses. Those that are unclosed, or plain and hold no choice, stay text. */
function grouped(tokens: readonly string[]): Item[] {
  const outermost: Item[] = [];
  const open: Group[] = [];
  const add = (items: Item[]): unknown => (open.at(-1)?.options.at(-1) ?? outermost).push(...items);
  const marksOf = ({ opener }: Group): string => (opener === "{" ? ",}" : "|)");
  const asText = (group: Group): Item[] => [
    ...group.opener,
    ...group.options.flatMap((option, index) => (index > 0 ? [marksOf(group).charAt(0), ...option] : option)),
  ];

  for (const token of tokens) {
    const group = open.at(-1);
    const [separator, closer] = group ? marksOf(group) : "";
    if (/^(\{|[@?*+!]?\()$/.test(token) && open.length < DEEPEST) open.push({ opener: token, options: [[]] });
    else if (group && token === separator) group.options.push([]);
    else if (group && token === closer) {
      open.pop();
      add(group.opener.length > 1 || group.options.length > 1 ? [group] : [...asText(group), token]);
    } else add([token]);
  }
  return outermost.concat(open.flatMap(asText));
}

function groupParts(opener: string, any: Part): Part[] {
  if (opener === "?(") return [optional(any)];
  if (opener === "+(") return [repeat(any)];
  if (opener === "*(") return [optional(repeat(any))];
  return opener === "!(" ? [UNHIDDEN, { kind: "except", parts: [any] }] : [any];
}

function tokenParts(token: string): Part[] {
  if (token === "?") return [ANY];
  if (/^\*+$/.test(token)) return STAR;
  if (token.length === 1) return literal(token);
  if (token.startsWith("[")) return [characterClass(token)];
  if (token.startsWith("{"))
    return [among(rangeOf(...([token.charAt(1), token.charAt(4)].sort() as [string, string])))];
  return literal(token.replace(/^\\/, ""));
}

/** `starts` and `ends` say whether the items lie at those edges of a segment, which `**` must fill to cross others. */
function partsOf(items: readonly Item[], starts: boolean, ends: boolean): Part[] {
  const parts: Part[] = [];
  for (let index = 0; index < items.length; index++) {
    const [before, item = "", after] = [items[index - 1], items[index], items[index + 1]];
    const isFirst = before === undefined ? starts : before === "/";
    const isLast = after === undefined ? ends : after === "/";
    if (typeof item !== "string") {
      const options = item.options.map((option) => partsOf(option, isFirst, isLast));
      parts.push(...groupParts(item.opener, { kind: "choice", options }));
    } else if (item === "/" && ends && before && before !== "*" && isOnlyGlobstars(items, index)) {
      // `docs/**` takes `docs` itself, while `*/**` takes only what is in a folder.
      return [...parts, optional(SLASH, FOLDERS, ...STAR)];
    } else if (item === "**" && isFirst && isLast) {
      parts.push(FOLDERS, ...(after ? [] : STAR));
      index++;
    } else parts.push(...tokenParts(item));
  }
  return parts;
}

function isOnlyGlobstars(items: readonly Item[], from: number): boolean {
  let index = from;
  while (items[index] === "/" && items[index + 1] === "**") index += 2;
  return index === items.length;
}

/** Any text is a glob: what makes no sense as syntax stands for itself. */
export function parseGlob(glob: string): Part[] {
  // Whoever writes `**.ts` means every folder.
  const spelled = glob.replace(/^(\.\/)+/, "").replace(/^\*\*(?=(\.\w+)+$)/, "**/*");
  return partsOf(grouped(spelled.match(TOKEN) ?? []), true, true);
}

function soleCharacter(part: Part): string | undefined {
  const [range, other] = part.kind === "character" && !part.negated ? part.ranges : [];
  return range && !other && range[0] === range[1] ? String.fromCodePoint(range[0]) : undefined;
}

/** Whatever the parts match ends in one of these, which may be empty. */
export function endingsOf(parts: readonly Part[]): string[] {
  const last = parts.at(-1);
  if (last?.kind === "choice") return last.options.flatMap(endingsOf);
  const characters = parts.map(soleCharacter);
  return [characters.slice(characters.lastIndexOf(undefined) + 1).join("")];
}
