import { fail, ok, type Result } from "../../../core/contracts/result.ts";
import { reasonOf } from "../../system/errors.ts";
import type { SandboxOptions } from "../options.ts";
import type { CommandLine } from "../processes/command-line.ts";
import { type PrivateFolder, privateFolder } from "../processes/private-folder.ts";
import type { Confine } from "./confine.ts";

export interface Sandbox {
  /** Whether commands are confined. A 501 if they must be and cannot. The first call tries the sandbox out. */
  check(): Promise<Result<boolean>>;
  /**
   * What to start in place of `line`, with exactly the variables given, in a process group of its own. Call `release`
   * once it has ended: that removes `folder`, which holds the sandbox's temporary files.
   */
  wrap(line: CommandLine, folder?: PrivateFolder): Promise<Result<CommandLine & { release(): void }>>;
}

async function open(options: SandboxOptions): Promise<Result<Confine | undefined>> {
  if (options.sandbox === "off") return ok(undefined);
  if (options.sandbox === "auto") return ok(await (await import("./auto.ts")).autoSandbox(options));
  return (await import("./workspace.ts")).workspaceSandbox(options);
}

const setUpFailure = (error: unknown): Result<never> =>
  fail(500, "sandbox-failed", `The sandbox could not be set up: ${reasonOf(error)}.`, {
    recovery: "Check that the temporary folder can be written.",
  });

/** It holds nothing open, and sandboxes with different options do not affect each other. */
export function createSandbox(options: SandboxOptions): Sandbox {
  let opening: Promise<Result<Confine | undefined>> | undefined;

  async function opened(): Promise<Result<Confine | undefined>> {
    opening ??= open(options).catch(setUpFailure);
    const result = await opening;
    // The user may install what was missing.
    if (!result.ok) opening = undefined;
    return result;
  }

  return {
    async check() {
      const confine = await opened();
      return confine.ok ? ok(confine.value !== undefined) : confine;
    },
    async wrap(line, folder = privateFolder()) {
      const confine = await opened();
      if (!confine.ok) return confine;
      try {
        return ok({ ...(confine.value?.(line, folder) ?? line), release: folder.remove });
      } catch (error) {
        folder.remove();
        return setUpFailure(error);
      }
    },
  };
}
