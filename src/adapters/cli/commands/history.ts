import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { billOf } from "../../../core/accounting/bill.ts";
import { describeBill } from "../../../core/accounting/describe.ts";
import { type ExportedFile, formatRow, type UndoReport } from "../../../core/api.ts";
import { unwrap } from "../../../core/contracts/result.ts";
import type { Requiem } from "../../../core/history/requiem.ts";
import { rowPattern } from "../../../core/log/select.ts";
import { clip, plural } from "../../../core/text/characters.ts";
import { attempt, reasonOf } from "../../system/errors.ts";
import { newestBranch } from "../branch.ts";
import { misuse } from "../flags.ts";
import { earlierWorkspace, type Invocation, withEngine } from "../invocation.ts";
import { citation } from "../problems.ts";
import { print, printJson, say, visible } from "../terminal.ts";

export const describeUndo = ({ restored, skipped, commands }: UndoReport): string[] => [
  ...restored.map((path) => `put back ${path}`),
  ...skipped.map(({ path, reason }) => `left alone ${path}: ${reason}`),
  ...(restored.length + skipped.length === 0 ? ["There are no writes to undo."] : []),
  "What commands did is not undone.",
  ...commands.map((command) => `  $ ${clip(command.replace(/\s+/g, " "), 100)}`),
];

export const undo = (invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    const { flags } = invocation;
    const workspace = await newestBranch(engine, await earlierWorkspace(engine, flags, "work"));
    const report = await workspace.undo({ after: flags.after });
    if (flags.json) printJson(report);
    else describeUndo(report).forEach(print);
    return report.skipped.length > 0 ? 1 : 0;
  });

export const log = (invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    const { flags, words } = invocation;
    const found = await earlierWorkspace(engine, flags, flags.worker ? "any" : "work");
    const workspace = flags.worker ? found : await newestBranch(engine, found);
    const path = (words[0] ?? "").replace(/^log:\/+/, "");
    const worker = flags.worker ?? ((await workspace.loops()).length > 0 ? undefined : "client");
    const rows = (await workspace.log(worker)).filter(unwrap(rowPattern(path)).matches);
    if (rows.length === 0) throw misuse(`There are no rows under log:///${path}.`, "Check the address and --worker.");
    const loops = (await workspace.loops(worker)).filter(({ model }) => model);

    for (const row of rows) {
      if (flags.json) printJson(row);
      else print(`${formatRow(row.op === "ops" && !words[0] ? { ...row, body: undefined } : row)}\n\n`);
    }
    for (const { loop, status, problem } of loops)
      say(
        visible(
          `loop ${loop}: ${status === 202 ? "unfinished" : status}${problem ? ` ${problem.detail}${citation(problem)}` : ""}`,
        ),
      );
    if (loops.length > 0) say(describeBill(billOf(loops.flatMap(({ usage }) => usage.requests))));
    return 0;
  });

/** Says what the requiem cost. It has failed if a worker's question went unanswered. */
function reportRequiem({ text }: ExportedFile): number {
  const { usage, testimonies }: Requiem = JSON.parse(text);
  const unanswered = testimonies.filter((testimony) => !testimony.text);
  say(`The requiem took ${describeBill(usage)}.`);
  for (const { worker, problem } of unanswered)
    say(visible(`fenceline: The requiem has no answer for ${worker}. ${problem?.detail ?? "The model gave none."}`));
  return unanswered.length > 0 ? 1 : 0;
}

export async function digest(invocation: Invocation): Promise<number> {
  const { flags, words } = invocation;
  const [folder = "digest"] = words;
  if (attempt(() => readdirSync(folder))?.length)
    throw misuse(`${folder} is not empty.`, "Name a new or empty folder.");

  let count = 0;
  const save = ({ name, text }: ExportedFile): void => {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(folder, name), text, { flag: "wx", mode: 0o600 });
      count++;
    } catch (error) {
      throw misuse(`${join(folder, name)} cannot be written: ${reasonOf(error)}.`, "Name another folder.");
    }
  };
  return withEngine(invocation, async (engine) => {
    const scope = {
      workspace: flags.all ? undefined : (await earlierWorkspace(engine, flags, "work")).name,
      worker: flags.worker,
    };
    // First, so that `digest.json` is still the last file written.
    const requiem = flags.requiem ? await engine.requiem(scope) : [];
    requiem.forEach(save);
    for await (const file of engine.digest(scope)) save(file);
    say(
      `Wrote ${plural(count, "file")} to ${folder}. They hold prompts, file contents and command output as they were: nothing more is redacted.`,
    );
    const record = requiem.find(({ name }) => name === "requiem.json");
    return record ? reportRequiem(record) : 0;
  });
}
