import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import { done, type Failure, fail, ok, type Result } from "../../../core/contracts/result.ts";
import type { Run } from "../../../core/ports/executor.ts";
import { codeOf, reasonOf } from "../../system/errors.ts";
import type { Sandbox } from "../sandbox/index.ts";
import type { CommandLine } from "./command-line.ts";
import { adoptGroup } from "./group.ts";
import { type Channel, relayOutput } from "./output.ts";
import { openPipe } from "./pipes.ts";
import { type PrivateFolder, privateFolder } from "./private-folder.ts";
import { describeRemains, MARK_VARIABLE } from "./remains.ts";
import { spawnLeader } from "./session.ts";

export interface Launch {
  /** `folder` is for files that should last as long as the run. */
  line(folder: PrivateFolder): CommandLine;
  sandbox?: Sandbox;
  input: string;
  /** Whether more may be sent after `input`. */
  keepsInputOpen: boolean;
  killGraceMs: number;
  signal: AbortSignal;
  onOutput(channel: Channel, text: string): void;
}

interface Child {
  process: ChildProcess;
  output: Record<Channel, Socket>;
}

const MOST_UNREAD_INPUT = 8 * 2 ** 20;

function inputOf({ input, keepsInputOpen }: Launch, folder: PrivateFolder): "pipe" | "ignore" | number {
  if (keepsInputOpen) return "pipe";
  // Unlike a socket, a file can be opened again as /dev/stdin.
  return input ? openSync(folder.file("input", input), "r") : "ignore";
}

function spawnChild(line: CommandLine, stdin: "pipe" | "ignore" | number): Child {
  const [stdout, stderr] = [openPipe(), openPipe()];
  const stdio = [stdin, stdout?.writer ?? "pipe", stderr?.writer ?? "pipe"] as const;
  try {
    const child = spawnLeader(line, [...stdio]);
    const output = { stdout: stdout?.reader ?? child.stdout, stderr: stderr?.reader ?? child.stderr };
    return { process: child, output: output as Child["output"] };
  } finally {
    for (const end of stdio) if (typeof end === "number") closeSync(end);
  }
}

/** A write is not waited for, since the command may never read it. */
function sender(stdin: Writable, hasExited: () => boolean): Run["send"] {
  const refuse = (detail: string, recovery: string): Failure => fail(409, "input-refused", detail, { recovery });
  let unread = 0;
  return async (text) => {
    if (hasExited()) return fail(410, "command-ended", "The command has ended.", { recovery: "Start it again." });
    if (!stdin.writable) return refuse("The command's input is closed.", "Start it again to give it more.");
    if (text !== null && unread > MOST_UNREAD_INPUT)
      return refuse("The command has not read what it was sent before.", "Wait until it has.");
    if (text === null) stdin.end();
    else {
      unread += text.length;
      stdin.write(text, () => {
        unread -= text.length;
      });
    }
    return done;
  };
}

function supervise({ process: child, output }: Child, leader: number, launch: Launch): Run {
  const group = adoptGroup(leader);
  const drain = relayOutput(output, launch.onOutput);
  let exited = false;
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopping ??= group.stop(launch.killGraceMs));
  launch.signal.addEventListener("abort", stop, { once: true });
  // A command need not read its input.
  child.stdin?.on("error", () => {}).write(launch.input);

  const ended = new Promise<number>((resolve) => {
    child.on("exit", (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)));
  }).then(async (code) => {
    exited = true;
    // What was stopped did not succeed, even if it, or a sandbox around it, leaves with 0.
    const exitCode = stopping && code === 0 ? 128 + constants.signals.SIGTERM : code;
    group.leaderExited();
    child.stdin?.destroy();
    // In a sandbox the leader is a wrapper, which dies at once while the command is still tidying up.
    await stopping;
    await drain();
    return { exitCode };
  });
  return { ended, stop, send: child.stdin ? sender(child.stdin, () => exited) : undefined };
}

const startFailure = (error: unknown): Failure =>
  codeOf(error) === "E2BIG"
    ? fail(400, "invalid-command", "The command's variables are larger than this system allows.", {
        recovery: "Pass large values in a file.",
      })
    : fail(500, "start-failed", `The command could not be started: ${reasonOf(error)}.`, {
        recovery: "Check that its program and its folder still exist, and that the temporary folder can be written.",
      });

async function start(launch: Launch, folder: PrivateFolder): Promise<Result<Run>> {
  const mark = randomUUID();
  const plain = launch.line(folder);
  const marked = { ...plain, env: { ...plain.env, [MARK_VARIABLE]: mark } };
  const line = launch.sandbox ? await launch.sandbox.wrap(marked, folder) : ok(marked);
  if (!line.ok) return line;
  if (launch.signal.aborted) return fail(499, "cancelled", "The command was stopped before it started.");

  const child = spawnChild(line.value, inputOf(launch, folder));
  const { pid } = child.process;
  if (!pid) return startFailure((await once(child.process, "error"))[0]);
  const run = supervise(child, pid, launch);
  return ok({ ...run, ended: run.ended.finally(folder.remove), remains: describeRemains(pid, mark, folder.path) });
}

/** Starts a process group. The run ends at its leader's exit, whatever the rest hold open; a signal N gives 128 + N. */
export async function launch(what: Launch): Promise<Result<Run>> {
  const folder = privateFolder();
  const started = await start(what, folder).catch(startFailure);
  if (!started.ok) folder.remove();
  return started;
}
