import { plural } from "../../../core/text/characters.ts";
import { misuse } from "../flags.ts";
import { earlierWorkspace, type Invocation, withEngine } from "../invocation.ts";
import { print, printJson, readStdin, say } from "../terminal.ts";

const DAY_MS = 86_400_000;

export const listWorkspaces = (invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    for (const info of (await engine.workspaces()).sort((a, b) => a.usedAt - b.usedAt)) {
      const { name, usedAt, root = "(no folder)", unfinished } = info;
      if (invocation.flags.json) printJson(info);
      else
        print(
          `${name}  ${new Date(usedAt).toISOString().slice(0, 16)}Z  ${root}${unfinished.length > 0 ? "  unfinished" : ""}`,
        );
    }
    return 0;
  });

export async function prune(invocation: Invocation): Promise<number> {
  const { workspace, "older-than": days } = invocation.flags;
  if (!workspace === !days || (days && !/^\d+(\.\d+)?$/.test(days))) {
    throw misuse("`prune` needs to be told what to delete.", "Give either --older-than DAYS or --workspace NAME.");
  }
  return withEngine(invocation, async (engine) => {
    const names = workspace
      ? await engine.remove(workspace).then(() => [workspace])
      : await engine.prune({ olderThanMs: Number(days) * DAY_MS });
    names.forEach(print);
    say(`Deleted ${plural(names.length, "workspace")}.`);
    return 0;
  });
}

export const exportWorkspace = (invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    const { flags } = invocation;
    (await engine.export(flags.workspace ?? (await earlierWorkspace(engine, flags, "work")).name)).forEach(print);
    return 0;
  });

export async function importWorkspace(invocation: Invocation): Promise<number> {
  const { workspace: name, root } = invocation.flags;
  const lines = (await readStdin()).split("\n");
  return withEngine(invocation, async (engine) => {
    print(await engine.import(lines, { name, root }));
    return 0;
  });
}
