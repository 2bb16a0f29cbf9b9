import { type Issue, type Reader, strictly, type Tree, wholeText } from "../views.ts";

const SECTION = /^\[(.*?)\]\s*(?:[;#].*)?$/;
const SEPARATOR = /=|:(?=\s|$)/;
const ASSIGNMENT = /^[\w.-]+\s*=(?!=)/;
/** Quoted, or up to a comment. A `#` or `;` only starts one after a space, so `#fff` and `a;b` are values. */
const VALUE = /^(["'])(.*?)\1(?=\s*$|\s+[;#])|^.*?(?=\s[;#]|$)/;

/** `start` is where `line` is in the text. */
function settingOf(line: string, start: number): [string, Tree] {
  const separator = line.search(SEPARATOR);
  if (separator < 0) return [line, { start, end: start + line.length, value: true, loose: true }];
  const rest = line.slice(separator + 1).trimStart();
  const [written = "", , quoted] = VALUE.exec(rest) ?? [];
  const from = start + line.length - rest.length;
  const tree = { start: from, end: from + written.trimEnd().length, value: quoted ?? written.trimEnd() };
  return [line.slice(0, separator).trim(), tree];
}

/** Some dialects keep the last value of a repeated key and some keep them all, so none is hidden. */
function alongside(earlier: Tree | undefined, tree: Tree): Tree {
  if (!earlier) return tree;
  const children = Array.isArray(earlier.children) ? earlier.children : [earlier];
  children.push(tree);
  return { start: earlier.start, end: tree.end, loose: true, children };
}

/**
 * Sections are objects, beside any settings that come before the first. INI has no standard, and its libraries give no
 * positions, so this reads what the common dialects share: `=` or `: `, and values that go on in indented lines.
 */
export const readIni: Reader<Tree> = (text) => {
  const issues: Issue[] = [];
  const top = new Map<string, Tree>();
  let [settings, section]: [Map<string, Tree>, Tree?] = [top];
  /** The setting that an indented line would go on. Below one with no value yet, even an assignment does. */
  let last: { tree: Tree; indent: number; isList: boolean } | undefined;

  for (const { 0: raw, index } of text.matchAll(/[^\r\n]+/g)) {
    const line = raw.trim();
    if (line === "" || line[0] === ";" || line[0] === "#") continue;
    const indent = raw.length - raw.trimStart().length;
    const [start, end] = [index + indent, index + indent + line.length];
    const name = SECTION.exec(line)?.[1]?.trim();

    if (last && indent > last.indent && name === undefined && (last.isList || !ASSIGNMENT.test(line))) {
      const { tree } = last;
      Object.assign(tree, tree.value === "" ? { start, end, value: line } : { end, value: `${tree.value}\n${line}` });
    } else if (name !== undefined) {
      const earlier = top.get(name);
      settings = earlier?.children instanceof Map ? earlier.children : new Map();
      section = { start: earlier?.start ?? start, end, children: settings, loose: earlier !== undefined };
      top.set(name, section);
      last = undefined;
    } else if (line[0] === "[" && !SEPARATOR.test(line)) {
      issues.push({ offset: start, cause: "a section's name has no closing bracket" });
    } else {
      const [key, tree] = settingOf(line, start);
      settings.set(key, alongside(settings.get(key), tree));
      last = tree.loose ? undefined : { tree, indent, isList: tree.value === "" };
    }
    if (section) section.end = end;
  }
  return strictly(wholeText(text, top), issues);
};
