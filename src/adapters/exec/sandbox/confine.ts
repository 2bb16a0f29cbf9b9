import { execFile } from "node:child_process";
import { done, fail, type Result } from "../../../core/contracts/result.ts";
import { reasonOf } from "../../system/errors.ts";
import { type CommandLine, quoted } from "../processes/command-line.ts";
import { type PrivateFolder, privateFolder } from "../processes/private-folder.ts";

/** Puts a command line inside a sandbox. */
export type Confine = (line: CommandLine, folder: PrivateFolder) => CommandLine;

/**
 * The arguments that become `line` once the sandbox is entered. A command's folder and variables are set only then:
 * given to the sandbox's own programs, LD_PRELOAD or NODE_OPTIONS would run the command's code outside it.
 */
export function entryTo(
  { command, args, cwd, env }: CommandLine,
  folder: PrivateFolder,
  unset: string[] = [],
): string[] {
  const variables = Object.entries(env).filter(([name]) => /^[A-Za-z_]\w*$/.test(name));
  const script = [
    `cd -P ${quoted(cwd)} || exit 126`,
    `unset ${["OLDPWD", ...unset].join(" ")}`,
    ...variables.map(([name, value]) => `export ${name}=${quoted(value)}`),
    `exec ${[command, ...args].map(quoted).join(" ")}`,
  ];
  return ["/bin/sh", folder.file("enter", script.join("\n"))];
}

const LONGEST_TRIAL_MS = 20_000;

/** Runs a command that should succeed. A failure's detail is the first line of its complaint. */
export async function trial(lineFor: (folder: PrivateFolder) => CommandLine): Promise<Result<void>> {
  const folder = privateFolder();
  try {
    const { command, args, cwd, env } = lineFor(folder);
    return await new Promise((resolve) => {
      execFile(command, args, { cwd, env, timeout: LONGEST_TRIAL_MS, killSignal: "SIGKILL" }, (error, _, stderr) => {
        const complaint = stderr.trim().split("\n")[0];
        resolve(error ? fail(501, "no-sandbox", complaint || reasonOf(error)) : done);
      });
    });
  } finally {
    folder.remove();
  }
}

export const shellLine = (source: string, ...args: string[]): CommandLine => ({
  command: "/bin/sh",
  args: ["-c", source, "sh", ...args],
  cwd: "/",
  env: {},
});
