// Imports point one way, folders have no cycles, and the core and the parser touch nothing outside themselves.
//   node scripts/check-imports.mjs [root]
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import ts from "typescript";

const root = process.argv[2] ?? ".";
const LAYERS = ["src/parser", "src/core", "src/adapters", "runtimes"];
const PURE = ["src/parser", "src/core"];
const PURE_PACKAGES =
  /^(antlr4ng|valibot|@valibot\/|@standard-schema\/|@cfworker\/json-schema|big\.js|canonicalize|ulid|json-e|diff|jsonpath-rfc9535|xpath)/;
const IMPURE_GLOBALS = new Set(
  `process fetch globalThis require Buffer Bun Deno console crypto performance Date navigator WebSocket Worker
  setTimeout setInterval setImmediate clearTimeout clearInterval queueMicrotask`.split(/\s+/),
);
const IMPURE_MEMBERS = new Set(["Math.random", "AbortSignal.timeout", "import.meta.url"]);

/** These sit on top of the core. Only the engine, which puts it together, knows them by more than the decision port. */
const ON_TOP = /^src\/core\/(policy|registries|undertakings|flows|rooms|federation)\//;
const MAY_KNOW_TOP = /^src\/(adapters\/|core\/(engine\/|\w+\.ts))|^runtimes\//;

const layerOf = (path) => LAYERS.findIndex((layer) => path.startsWith(`${layer}/`));
const faults = [];
const folderImports = new Map();

/** A concept is a folder directly under a layer. Its own subfolders may lean on it, and it on them. */
const conceptOf = (path) =>
  dirname(path)
    .split("/")
    .slice(0, path.startsWith("src/parser/") ? 2 : 3)
    .join("/");

function checkImport(file, specifier) {
  if (!specifier.startsWith(".")) {
    if (PURE.includes(LAYERS[layerOf(file)]) && !PURE_PACKAGES.test(specifier))
      faults.push(`${file} must be pure, but imports ${specifier}`);
    return;
  }
  const target = normalize(join(dirname(file), specifier));
  if (layerOf(target) > layerOf(file)) faults.push(`${file} imports ${target}, against the direction of the layers`);
  if (ON_TOP.test(target) && !ON_TOP.test(file) && !MAY_KNOW_TOP.test(file))
    faults.push(`${file} imports ${target}, past the decision port`);
  const [from, to] = [conceptOf(file), conceptOf(target)];
  if (from !== to) folderImports.set(from, (folderImports.get(from) ?? new Set()).add(to));
}

/** A date that is given, unlike the present one, is only arithmetic. */
const isGivenDate = ({ text, parent }) =>
  text === "Date" && (parent.name?.text === "parse" || (ts.isNewExpression(parent) && parent.arguments?.length > 0));

function checkPurity(file, node) {
  const isName = node.parent?.name === node && !ts.isShorthandPropertyAssignment(node.parent);
  const isGlobal = ts.isIdentifier(node) && !isName && IMPURE_GLOBALS.has(node.text) && !declared.has(node.text);
  if ((isGlobal && !isGivenDate(node)) || (ts.isPropertyAccessExpression(node) && IMPURE_MEMBERS.has(node.getText()))) {
    faults.push(`${file} must be pure, but uses ${node.getText()}`);
  }
  ts.forEachChild(node, (child) => checkPurity(file, child));
}

/** Names that the file under inspection declares or imports for itself. */
const declared = new Set();
function collectDeclarations(node) {
  const declares = [
    ts.isVariableDeclaration,
    ts.isParameter,
    ts.isBindingElement,
    ts.isImportSpecifier,
    ts.isClassDeclaration,
  ];
  if (declares.some((is) => is(node)) && node.name) declared.add(node.name.getText());
  ts.forEachChild(node, collectDeclarations);
}

for (const layer of LAYERS) {
  for (const name of readdirSync(join(root, layer), { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
    const file = `${layer}/${name}`;
    const text = readFileSync(join(root, file), "utf8");
    for (const { fileName } of ts.preProcessFile(text).importedFiles) checkImport(file, fileName);
    if (!PURE.includes(layer)) continue;
    const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
    declared.clear();
    collectDeclarations(source);
    checkPurity(file, source);
  }
}

const cleared = new Set();
function findCycles(folder, trail) {
  if (trail.includes(folder))
    faults.push(`import cycle: ${[...trail.slice(trail.indexOf(folder)), folder].join(" -> ")}`);
  if (trail.includes(folder) || cleared.has(folder)) return;
  for (const next of folderImports.get(folder) ?? []) findCycles(next, [...trail, folder]);
  cleared.add(folder);
}
for (const folder of folderImports.keys()) findCycles(folder, []);

console.log(faults.join("\n") || "Imports and purity are in order.");
process.exitCode = faults.length > 0 ? 1 : 0;
