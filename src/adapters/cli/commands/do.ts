import { formatRow } from "../../../core/api.ts";
import { misuse } from "../flags.ts";
import { type Invocation, withEngine, workspaceFor } from "../invocation.ts";
import { print, printJson, readStdin } from "../terminal.ts";

export async function runOperations(invocation: Invocation): Promise<number> {
  const { flags } = invocation;
  const text = await readStdin();
  return withEngine(invocation, async (engine) => {
    const rows = await (await workspaceFor(engine, flags, "any")).do(text);
    if (rows.length === 0)
      throw misuse(
        "There is no operation on standard input.",
        "An operation is a fenced block, such as ```READ (README.md)```.",
      );
    if (flags.json) rows.forEach(printJson);
    else print(rows.map(formatRow).join("\n\n"));
    return rows.some(({ status }) => status >= 400) ? 1 : 0;
  });
}
