import { setImmediate as nextTurn } from "node:timers/promises";
import { LANGUAGES } from "./code/languages.ts";
import { read } from "./read.ts";
import { FORMATS } from "./table.ts";

export async function parseIssues(
  mimetype: string,
  before: string,
  after: string,
): Promise<[number, number] | undefined> {
  const language = LANGUAGES.get(mimetype);
  if (language) return (await import("./code/issues.ts")).codeIssues(language, before, after);

  const { tree, dom, checkedLength = -1 } = FORMATS.get(mimetype) ?? {};
  const reader = Math.max(before.length, after.length) <= checkedLength ? await (tree ?? dom)?.() : undefined;
  if (!reader) return undefined;

  const count = async (text: string): Promise<number> => {
    await nextTurn();
    // A file that is being created or emptied is not a broken one.
    return text === "" ? 0 : read<unknown>(reader, text).issues.length;
  };
  return [await count(before), await count(after)];
}
