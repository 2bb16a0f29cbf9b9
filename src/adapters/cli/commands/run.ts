import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import process from "node:process";
import * as v from "valibot";
import type { Engine, Provider, Run, RunOptions } from "../../../core/api.ts";
import { READ_ONLY } from "../../../core/authority/policy.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { RecordedReply, type Recording } from "../../../core/history/recording.ts";
import { replayModel } from "../../testing/index.ts";
import { newestBranch, unfinishedBranch } from "../branch.ts";
import { readJsonFile } from "../config.ts";
import type { Setting } from "../conversation/work.ts";
import { derivedName, type Flags, misuse } from "../flags.ts";
import { follow } from "../follow.ts";
import { type Invocation, withEngine, workspaceFor } from "../invocation.ts";
import { canAsk, canDraw, readStdin } from "../terminal.ts";

/** `played` is what a resumed loop has had already. */
export function replayed({ replay }: Flags, played?: Recording): Provider | undefined {
  if (!replay) return undefined;
  const recording = readJsonFile(replay);
  if (!v.is(v.object({ replies: v.array(RecordedReply) }), recording))
    throw misuse(
      `${replay} is ${existsSync(replay) ? "not a recording" : "not there"}.`,
      "`fenceline digest` writes one.",
    );
  return replayModel(recording, { played });
}

/** Terms that were asked for by a flag. An unfinished loop refuses other ones, where it would ignore a mere setting. */
export const askedTerms = (flags: Flags, { settings }: Engine): RunOptions => ({
  questions: canAsk(),
  proposals: flags.approve ? settings.proposals : undefined,
  capabilities: flags["read-only"] ? READ_ONLY : undefined,
  effort: flags.effort ? settings.effort : undefined,
  maxTurns: flags["max-turns"] ? settings.maxTurns : undefined,
  maxCostUsd: flags["max-cost"] ? settings.maxCostUsd : undefined,
  maxTokens: flags["max-tokens"] ? settings.maxTokens : undefined,
  grant: flags.grant && derivedName(flags.grant),
  model: flags.model ? settings.model : undefined,
});

/** A job under `&` or `timeout` would be stopped as soon as it took the keyboard. */
function isInBackground(): boolean {
  const { stdout } = spawnSync("/bin/ps", ["-o", "pgid=", "-o", "tpgid=", "-p", `${process.pid}`], {
    encoding: "utf8",
  });
  const [own, foreground] = stdout?.match(/-?\d+/g) ?? [];
  return own !== foreground;
}

/** On a whole terminal a run is drawn live, and can be steered. Anywhere else it is plain lines. */
async function show(start: () => Run, setting: Omit<Setting, "ui" | "status">, flags: Flags): Promise<number> {
  if (flags.json || !canDraw() || isInBackground())
    return follow(start(), setting.workspace, flags, setting.policy, setting.waiting);
  return (await import("../conversation/single-run.ts")).followLive(start, setting, flags);
}

export async function run(invocation: Invocation): Promise<number> {
  const { flags, words } = invocation;
  // Input is read only when asked for: a pipe that was merely inherited may never close.
  const fromStdin = words.at(-1) === "-" || (words.length === 0 && !process.stdin.isTTY);
  const parts = fromStdin ? [words.slice(0, -1).join(" "), await readStdin()] : [words.join(" ")];
  const prompt = parts.filter(Boolean).join("\n\n");
  if (!prompt.trim())
    throw misuse("There is no task to run.", 'Write fenceline run "what to do", or pipe the task in.');
  return withEngine(
    invocation,
    async (engine) => {
      const workspace = await newestBranch(engine, await workspaceFor(engine, flags, "conversation"));
      const terms = askedTerms(flags, engine);
      return show(() => workspace.run(prompt, terms), { workspace, policy: "review", terms }, flags);
    },
    replayed(flags),
  );
}

export const resume = (invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    const { flags } = invocation;
    const workspace = await unfinishedBranch(engine, flags, false);
    // `--approve` decides proposals and `--read-only` binds this process. Other terms must be the loop's own.
    const { proposals: _proposals, capabilities: _capabilities, ...terms } = askedTerms(flags, engine);
    const model = flags.replay ? replayed(flags, await engine.recording(workspace.name)) : terms.model;
    // A loop that was started under review is decided for only by an explicit flag, never by a standing setting.
    const policy = flags.approve ? engine.settings.proposals : "review";
    const waiting = (await workspace.pending()).map(({ id }) => id);
    const setting = { workspace, policy, waiting, terms: { ...terms, model } };
    return show(() => workspace.resume(setting.terms), setting, flags);
  });

export const cancel = (invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    const workspace = await unfinishedBranch(engine, invocation.flags, true);
    await workspace.cancel();
    // Another process may have finished it while this one waited for the lease.
    if ((await workspace.loops()).at(-1)?.status === 499) return 0;
    throw refusal(
      409,
      "nothing-to-cancel",
      `The loop of ${workspace.name} has ended by itself.`,
      "See `fenceline log`.",
    );
  });
