// A recogniser for XPath 1.0. `parse` is synchronous, so it cannot load the `xpath` package on first use, and loading
// that up front would double the time it takes to import the parser. The tests hold the two to the same verdicts.

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.·-]*`;
const QUALIFIED = `${NAME}(?::${NAME})?`;
const LITERAL = `(?:"[^"]*"|'[^']*')`;
const AXIS =
  "(?:ancestor(?:-or-self)?|attribute|child|descendant(?:-or-self)?|(?:following|preceding)(?:-sibling)?|namespace|parent|self)";
const NODE_TYPE = "(?:comment|text|node|processing-instruction)";
const NODE_TEST = [
  String.raw`(?:comment|text|node)\s*\(\s*\)`,
  String.raw`processing-instruction\s*\(\s*(?:${LITERAL}\s*)?\)`,
  String.raw`(?:${NAME}:)?\*`,
  QUALIFIED,
].join("|");

/** What may come next: any operand, a path (after `|`), a step (after `/`), or what follows an operand. */
type State = "operand" | "path" | "step" | "filterable" | "complete" | "root";

interface Rule {
  from: State[];
  token: string;
  to: State;
  /** The brackets open after this token, or undefined if it does not fit them. */
  nest?: (open: string) => string | undefined;
}

const push = (bracket: string) => (open: string) => open + bracket;
const pop = (brackets: RegExp) => (open: string) => (brackets.test(open) ? open.slice(0, -1) : undefined);

const BEFORE_PATH: State[] = ["operand", "path"];
const BEFORE_STEP: State[] = [...BEFORE_PATH, "step", "root"];
const AFTER_OPERAND: State[] = ["filterable", "complete", "root"];
const CALL = String.raw`(?!${NODE_TYPE}\s*\()${QUALIFIED}\s*\(`;

/** The first rule that fits is taken. `f` stands for the bracket of a function call. */
const RULES: Rule[] = [
  {
    from: BEFORE_PATH,
    token: String.raw`${LITERAL}|\d+(?:\.\d*)?|\.\d+|\$${QUALIFIED}|${CALL}\s*\)`,
    to: "filterable",
  },
  { from: BEFORE_PATH, token: CALL, to: "operand", nest: push("f") },
  { from: BEFORE_PATH, token: String.raw`\(`, to: "operand", nest: push("(") },
  { from: [...BEFORE_PATH, "filterable", "complete"], token: "//", to: "step" },
  { from: ["filterable", "complete"], token: "/", to: "step" },
  { from: BEFORE_PATH, token: "/", to: "root" },
  { from: ["operand"], token: "-", to: "operand" },
  { from: BEFORE_STEP, token: String.raw`(?:@\s*|${AXIS}\s*::\s*)?(?:${NODE_TEST})`, to: "filterable" },
  { from: BEFORE_STEP, token: String.raw`\.\.?`, to: "complete" },
  { from: ["filterable"], token: String.raw`\[`, to: "operand", nest: push("[") },
  { from: AFTER_OPERAND, token: String.raw`\]`, to: "filterable", nest: pop(/\[$/) },
  { from: AFTER_OPERAND, token: String.raw`\)`, to: "filterable", nest: pop(/[f(]$/) },
  { from: AFTER_OPERAND, token: ",", to: "operand", nest: (open) => (open.endsWith("f") ? open : undefined) },
  { from: AFTER_OPERAND, token: String.raw`\|`, to: "path" },
  { from: AFTER_OPERAND, token: String.raw`[<>]=?|!?=|[+*-]|(?:and|or|div|mod)(?![\p{L}\p{N}_.-])`, to: "operand" },
];

let compiled: (Rule & { pattern: RegExp })[] | undefined;

/** What is wrong with the expression, or undefined if it is well-formed. */
export function xpathFault(expression: string): string | undefined {
  compiled ??= RULES.map((rule) => ({ ...rule, pattern: new RegExp(String.raw`^(?:${rule.token})\s*`, "u") }));
  let state: State = "operand";
  let open: string | undefined = "";
  for (let rest = expression.trim(); rest !== ""; ) {
    const rule = compiled.find(({ from, pattern }) => from.includes(state) && pattern.test(rest));
    if (rule?.nest) open = rule.nest(open);
    if (!rule || open === undefined) return `\`${[...rest][0]}\` cannot stand where it does`;
    rest = rest.replace(rule.pattern, "");
    state = rule.to;
  }
  return open === "" && AFTER_OPERAND.includes(state) ? undefined : "it stops short";
}
