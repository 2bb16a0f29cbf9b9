import { normalisePath } from "../../core/address/address.ts";
import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Call } from "../../core/ports/executor.ts";
import type { Files } from "../../core/ports/files.ts";
import { checkSource, placeInRoot } from "./call.ts";
import { quoted } from "./processes/command-line.ts";

/** What an interpreter is to run. Paths are root-relative. */
export type Program = { cwd: string; input: string } & (
  | { kind: "source"; text: string }
  | { kind: "script"; path: string }
  | { kind: "resource"; address: string; text: string }
);

const USAGE = "Put the program in the body. A target is a script to run or a folder to run in.";

const notFound = (detail: string, recovery: string): Failure => fail(400, "target-not-found", detail, { recovery });

function sourceIn(cwd: string, text: string): Result<Program> {
  const checked = checkSource(text, USAGE);
  return checked.ok ? ok({ kind: "source", text, cwd, input: "" }) : checked;
}

/** A folder as the target is where to run. Any other target is the script, and the body is then its input. */
export async function programOf(
  { target, body }: Call,
  cwdOption: string | undefined,
  files: Files,
): Promise<Result<Program>> {
  const cwd = normalisePath(cwdOption ?? "");
  const folder = cwd ? await files.locate(cwd) : undefined;
  if (folder && !(folder.ok && folder.value.kind === "folder")) {
    return notFound(`${JSON.stringify(cwd)} is not a folder to run in.`, "Give cwd as a path from the project's root.");
  }
  if (!target) return sourceIn(cwd, body);

  if (target.path === undefined) {
    const text = await target.read();
    return text.ok ? ok({ kind: "resource", address: target.raw, text: text.value, cwd, input: body }) : text;
  }
  const place = await placeInRoot(files, target.path);
  if (place?.kind === "file") return ok({ kind: "script", path: target.path, cwd, input: body });
  if (place?.kind !== "folder") return notFound(`${target.raw} is not a file or folder of the project.`, USAGE);
  if (cwdOption === undefined) return sourceIn(target.path, body);
  return fail(400, "bad-options", "The target and the cwd option both name a folder to run in.", {
    recovery: "Leave one of them out.",
  });
}

/** All that will run, for whoever decides on it. */
export function describeProgram(executor: string, program: Program): string {
  if (program.kind === "source") return program.text;
  const script =
    program.kind === "script"
      ? `${executor} ${quoted(program.path)}`
      : `${executor} ${quoted(program.address)}\n# script:\n${program.text}`;
  return program.input ? `${script}\n# standard input:\n${program.input}` : script;
}
