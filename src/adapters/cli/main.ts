import process from "node:process";
import { FencelineError, isKind } from "../../core/contracts/result.ts";
import { codeOf, reasonOf } from "../system/errors.ts";
import { checkWords, findCommand, flagsOf, unknownCommand } from "./command.ts";
import { type Flags, readFlags } from "./flags.ts";
import { helpFor } from "./help.ts";
import type { CreateEngine } from "./invocation.ts";
import { errorText } from "./problems.ts";
import { PROGRAM } from "./program.ts";
import { canDraw, print, say, visible } from "./terminal.ts";

async function answer(text: string): Promise<number> {
  print(text);
  return 0;
}

export async function dispatch(args: string[], createEngine: CreateEngine): Promise<number> {
  const [first, ...others] = args;
  if (first === "--version")
    return answer((await import("../../../package.json", { with: { type: "json" } })).default.version);
  if (first === "help") return answer(helpFor(findCommand(PROGRAM, others)));
  if (first === "--complete") {
    for (const line of (await import("./complete.ts")).complete(PROGRAM, others)) print(line);
    return 0;
  }

  const found = findCommand(PROGRAM, args);
  const { command, name, rest } = found;
  if (command.commands && !command.words && rest[0]?.startsWith("-") === false) throw unknownCommand(found);
  const { values, words } = readFlags(rest, name, flagsOf(command));
  if (values.help || !command.load || (args.length === 0 && !canDraw())) return answer(helpFor(found));
  checkWords(found, words);

  const given = (isOwn: boolean) =>
    Object.fromEntries(
      Object.entries(values).filter(([flag]) => Object.hasOwn(command.ownFlags ?? {}, flag) === isOwn),
    );
  return (await command.load())({ flags: given(false) as Flags, ownFlags: given(true), words, createEngine });
}

function failOnLostOutput(error: unknown): void {
  // A reader that has seen enough, such as `head`, is no failure.
  if (codeOf(error) === "EPIPE") return;
  say(`fenceline: The output could not be written: ${reasonOf(error)}. Make room, or send it elsewhere.`);
  // The error may come before or after the command has given its own code.
  process.once("exit", () => {
    process.exitCode ||= 1;
  });
}

/** Runs the command line and gives its exit code. A failure is one line on stderr. */
export async function main(args: string[], createEngine: CreateEngine): Promise<number> {
  process.stderr.on("error", () => {});
  process.stdout.on("error", () => {}).once("error", failOnLostOutput);
  try {
    return await dispatch(args, createEngine);
  } catch (error) {
    say(visible(`fenceline: ${errorText(error).replaceAll("\n", " ")}`));
    return error instanceof FencelineError && isKind(error.problem, "usage") ? 2 : 1;
  }
}
