// Every export and every method of an exported class has a doc comment, nothing marked `@internal` is exported, and each
// type of ours that a public signature mentions can be imported by name.
//   node scripts/check-exports.mjs [root]
import { join, relative, resolve } from "node:path";
import ts from "typescript";

const root = resolve(process.argv[2] ?? ".");
/** Each entry point's source. One that is used `beside` another may mention that one's types. */
const entries = [
  { source: "runtimes/node.ts" },
  { source: "runtimes/edge.ts" },
  { source: "src/core/index.ts" },
  { source: "src/parser/index.ts" },
  { source: "src/adapters/http/index.ts", beside: ["runtimes/node.ts"] },
  { source: "src/adapters/testing/index.ts", beside: ["runtimes/node.ts"] },
];
const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile).config,
  ts.sys,
  root,
);
const program = ts.createProgram(
  entries.map(({ source }) => join(root, source)),
  options,
);
const checker = program.getTypeChecker();
const faults = new Set();

const original = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
const fileOf = (node) => relative(root, node.getSourceFile().fileName);
const isOurs = (node) => /^(src|runtimes)\//.test(fileOf(node));
const isInternal = (node) => ts.getJSDocTags(node).some(({ tagName }) => tagName.text === "internal");
const isDocumented = (symbol) => ts.displayPartsToString(symbol.getDocumentationComment(checker)).trim() !== "";
const has = (node, modifier) => (ts.getCombinedModifierFlags(node) & modifier) !== 0;
const isHidden = (node) =>
  isInternal(node) || (node.name && ts.isPrivateIdentifier(node.name)) || has(node, ts.ModifierFlags.Private);

const exportsOf = (source) =>
  checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(join(root, source)))).map(original);

/** The types of ours that a declaration names, in as much of it as a .d.ts file keeps. */
function* mentionsIn(node, seen = new Set()) {
  if (ts.isBlock(node) || ((ts.isClassElement(node) || ts.isTypeElement(node)) && isHidden(node))) return;
  const name = ts.isTypeReferenceNode(node) ? node.typeName : ts.isExpressionWithTypeArguments(node) && node.expression;
  const isInferred = (ts.isPropertyDeclaration(node) || ts.isVariableDeclaration(node)) && !node.type;
  const inferred = isInferred ? checker.getTypeAtLocation(node) : undefined;
  const named = name ? original(checker.getSymbolAtLocation(name)) : (inferred?.aliasSymbol ?? inferred?.symbol);
  const TYPES = ts.SymbolFlags.Class | ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias;
  if (named?.flags & TYPES && named.declarations.some(isOurs) && !seen.has(named)) {
    seen.add(named);
    // A type that even its own file does not export is only a way to spell the one that uses it.
    for (const declaration of declarationsOf(named))
      yield* has(declaration, ts.ModifierFlags.Export) ? [named] : mentionsIn(declaration, seen);
  }

  const children = [];
  ts.forEachChild(node, (child) => void children.push(child));
  for (const child of children) {
    const isValue = child === node.body || (child === node.initializer && (node.type || !ts.isFunctionLike(child)));
    if (!isValue) yield* mentionsIn(child, seen);
  }
}

/** Where a schema and its type share a name, the type is what is exported. */
function declarationsOf({ declarations }) {
  const types = declarations.filter(ts.isTypeAliasDeclaration);
  return types.length > 0 ? types : declarations;
}

function checkExport(symbol, entry, importable) {
  for (const declaration of declarationsOf(symbol)) {
    const where = `${fileOf(declaration)}: ${symbol.name}`;
    if (isInternal(declaration)) faults.add(`${where} is internal, but ${entry} exports it`);
    if (!isDocumented(symbol)) faults.add(`${where} has no doc comment`);
    for (const member of ts.isClassDeclaration(declaration) ? declaration.members : []) {
      if (
        ts.isMethodDeclaration(member) &&
        !isHidden(member) &&
        !isDocumented(checker.getSymbolAtLocation(member.name))
      )
        faults.add(`${where}.${member.name.getText()} has no doc comment`);
    }
    for (const mentioned of mentionsIn(declaration)) {
      const home = `${fileOf(mentioned.declarations[0])}: ${mentioned.name}`;
      if (!importable.has(mentioned))
        faults.add(`${home} is mentioned by ${symbol.name}, but ${entry} does not export it`);
    }
  }
}

for (const { source, beside = [] } of entries) {
  const importable = new Set([source, ...beside].flatMap(exportsOf));
  for (const symbol of exportsOf(source)) checkExport(symbol, source, importable);
}

console.log([...faults].sort().join("\n") || "The exports are in order.");
process.exitCode = faults.size > 0 ? 1 : 0;
