import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { Language, Parser } from "web-tree-sitter";

const grammars = new Map<string, Promise<Language>>();
let runtime: Promise<void> | undefined;

async function load(name: string): Promise<Language> {
  const path = createRequire(import.meta.url).resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`);
  runtime ??= Parser.init();
  await runtime;
  return Language.load(await readFile(path));
}

export function grammarOf(name: string): Promise<Language> {
  const grammar = grammars.get(name) ?? load(name);
  grammars.set(name, grammar);
  return grammar;
}

/** The caller deletes it, and each tree that it makes: their memory is not collected. */
export async function parserFor(name: string): Promise<Parser> {
  const grammar = await grammarOf(name);
  return new Parser().setLanguage(grammar);
}
