import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import * as v from "valibot";
import { attempt } from "../../system/errors.ts";
import { adoptGroup, membersOf, statusOf } from "./group.ts";
import { removePrivateFolder } from "./private-folder.ts";

/** Holds a run's random id, which all that it starts inherit. */
export const MARK_VARIABLE = "FENCELINE_RUN";

const Remains = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    // A signal to group 0 or 1 would go to this process's own group, or to everyone.
    leader: v.pipe(v.number(), v.integer(), v.minValue(2)),
    /** The kernel's own record where there is a `/proc`; elsewhere the time of day. */
    started: v.union([v.string(), v.number()]),
    mark: v.string(),
    folder: v.optional(v.string()),
  }),
);
type Remains = v.InferOutput<typeof Remains>;

/** `ps` gives whole seconds, and the time was noted a moment after the start. */
const CLOCK_SLACK_MS = 2000;

let boot: string | undefined;

function recordedStart(pid: number): string | undefined {
  boot ??= attempt(() => readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim()) ?? "";
  const status = statusOf(pid);
  return status && `${boot}/${status.startedAt}`;
}

function startedAround(pid: number, time: number): boolean {
  const options = { env: { LC_ALL: "C", TZ: "UTC" }, encoding: "utf8", stdio: "pipe" } as const;
  const shown = attempt(() => execFileSync("/bin/ps", ["-o", "lstart=", "-p", String(pid)], options).trim());
  return shown !== undefined && Math.abs(Date.parse(`${shown} UTC`) - time) < CLOCK_SLACK_MS;
}

/** Call it as soon as the leader has started. */
export const describeRemains = (leader: number, mark: string, folder?: string): string =>
  JSON.stringify({ leader, started: recordedStart(leader) ?? Date.now(), mark, folder } satisfies Remains);

function isSameGroup({ leader, started, mark }: Remains): boolean {
  if (typeof started === "string" ? recordedStart(leader) === started : startedAround(leader, started)) return true;
  // With its leader gone, a group looks like any daemon that was given the same id later. The mark tells them apart.
  const variablesOf = (pid: number) => attempt(() => readFileSync(`/proc/${pid}/environ`, "latin1").split("\0"));
  return membersOf(leader).some(({ pid }) => variablesOf(pid)?.includes(`${MARK_VARIABLE}=${mark}`));
}

/** Stops what is left of a run, and nothing that merely has its number. */
export async function reap(remains: string, killGraceMs: number): Promise<void> {
  const { success, output } = v.safeParse(Remains, remains);
  if (!success) return;
  if (isSameGroup(output)) await adoptGroup(output.leader).stop(killGraceMs);
  if (output.folder) removePrivateFolder(output.folder);
}
