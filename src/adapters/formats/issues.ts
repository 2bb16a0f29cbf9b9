import type { LazyText } from "../../core/ports/formats.ts";
import { nextTurn } from "../system/turn.ts";
import { read } from "./read.ts";
import type { Format } from "./table.ts";

export async function parseIssues(
  format: Format | undefined,
  before: LazyText,
  after: LazyText,
): Promise<[number, number] | undefined> {
  const { tree, dom, checkedLength = -1 } = format ?? {};
  const reader = Math.max(before.length, after.length) <= checkedLength ? await (tree ?? dom)?.() : undefined;
  if (!reader) return undefined;

  const count = async ({ text }: LazyText): Promise<number> => {
    await nextTurn();
    // A file that is being created or emptied is not a broken one.
    return text === "" ? 0 : read<unknown>(reader, text).issues.length;
  };
  return [await count(before), await count(after)];
}
