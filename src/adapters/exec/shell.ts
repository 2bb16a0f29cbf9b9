import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { realpathSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { join, posix } from "node:path";
import { done, type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Command, Process, Shell } from "../../core/ports/shell.ts";
import { attempt, codeOf, reasonOf } from "../system/errors.ts";
import { type Environment, findProgram } from "../system/programs.ts";
import { commandEnvironment } from "./environment.ts";
import { adoptGroup } from "./processes/group.ts";
import { relayOutput } from "./processes/output.ts";

export interface ShellOptions {
  /** An absolute path. */
  root: string;
  /** The host's variables. */
  env: Environment;
  /** The names of those that never reach a command, whatever it allows. */
  secrets: Iterable<string>;
}

/** Linux takes at most 128 KiB in one argument. */
const LONGEST_ARGUMENT_BYTES = 100_000;

const invalid = (detail: string, recovery: string): Failure => fail(400, "invalid-command", detail, { recovery });

function check(root: string, { program, cwd, env }: Command): Result<void> {
  if ("source" in program && program.source.includes("\0")) {
    return invalid("The command holds a NUL character.", "Have the command produce it, as `printf '\\0'` does.");
  }
  const [badName] = Object.entries(env).find(([name, value]) => /^$|[=\0]/.test(name) || value.includes("\0")) ?? [];
  if (badName !== undefined) {
    return invalid(`The variable ${JSON.stringify(badName)} cannot be set.`, "Use a name with no `=`, and no NUL.");
  }
  if (!attempt(() => statSync(join(root, cwd)).isDirectory())) {
    return fail(404, "folder-not-found", `There is no folder ${cwd || "at the root"} to run in.`, {
      recovery: "Name a folder that exists.",
    });
  }
  if ("script" in program && !attempt(() => statSync(join(root, program.script)).isFile())) {
    return fail(404, "file-not-found", `There is no script at ${program.script}.`, {
      recovery: "Give its path from the root.",
    });
  }
  return done;
}

/** The shell's arguments and standard input. */
function invocation(root: string, { program, cwd }: Command): { args: string[]; input: string } {
  if ("script" in program) {
    // Relative, so that the shell's own messages name no host path.
    const script = posix.relative(realpathSync(join(root, cwd)), join(root, program.script));
    return { args: [`./${script}`], input: program.input };
  }
  if (Buffer.byteLength(program.source) <= LONGEST_ARGUMENT_BYTES)
    return { args: ["-c", "--", program.source], input: "" };
  // All of it is read before any of it runs, so the command still finds its input at an end.
  return { args: ["-c", 'eval "$(command -p cat)"'], input: program.source };
}

function supervise(child: ChildProcess, pid: number, command: Command, input: string): Process {
  const group = adoptGroup(pid);
  const drain = relayOutput({ stdout: child.stdout as Socket, stderr: child.stderr as Socket }, command.onOutput);
  // A command need not read its input.
  child.stdin?.on("error", () => {}).end(input);

  const exitCode = new Promise<number>((resolve) => {
    child.on("exit", (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)));
  }).then(async (code) => {
    group.leaderExited();
    child.stdin?.destroy();
    await drain();
    return code;
  });

  let stopping: Promise<void> | undefined;
  return { exitCode, stop: () => (stopping ??= group.stop(command.killGraceMs)) };
}

const startFailure = (error: unknown): Failure =>
  codeOf(error) === "E2BIG"
    ? invalid("The command's variables are larger than this system allows.", "Pass large values in a file.")
    : fail(500, "shell-failed", `The shell could not be started: ${reasonOf(error)}.`, {
        recovery: "Check that bash or /bin/sh can be run in that folder.",
      });

/** Runs commands in bash, or in `/bin/sh` where there is none. */
export function systemShell({ root, env, secrets }: ShellOptions): Shell {
  const secretNames = [...secrets];
  const bash = findProgram("bash", env);
  // Bash takes a socket on its input for a remote login and reads ~/.bashrc, which is where keys are exported.
  const options = bash ? ["--norc"] : [];

  return {
    async start(command) {
      const checked = check(root, command);
      if (!checked.ok) return checked;
      const { args, input } = invocation(root, command);
      try {
        const child = spawn(bash ?? "/bin/sh", [...options, ...args], {
          argv0: bash ? "bash" : "sh",
          cwd: join(root, command.cwd),
          env: commandEnvironment({ env, envAllow: command.envAllow, secrets: secretNames }, command.env),
          // A session of its own: one group to signal, and no terminal to prompt on.
          detached: true,
          stdio: [input ? "pipe" : "ignore", "pipe", "pipe"],
        });
        if (child.pid) return ok(supervise(child, child.pid, command, input));
        const [error] = await once(child, "error");
        return startFailure(error);
      } catch (error) {
        return startFailure(error);
      }
    },
  };
}
