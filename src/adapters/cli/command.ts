import type { FencelineError } from "../../core/contracts/result.ts";
import { FLAGS, type Flag, type FlagName, misuse, shortName } from "./flags.ts";
import type { Invocation } from "./invocation.ts";

/** A row of the table that dispatch, help and completion all work from. */
export interface Command {
  about: string;
  /** What follows its name: `FILE` is required, `[file]` optional, `…` takes any number, and `< x` or `> x` is a hint. */
  words?: string;
  /** What the shell offers for its words. Without any, it offers files. */
  choices?: readonly string[];
  /** The flags that it shares with other commands. */
  flags?: FlagName[];
  /** Flags that only it has. One of these hides a shared flag of the same name. */
  ownFlags?: Record<string, Flag>;
  /** Command lines, less the program's name. */
  examples?: string[];
  /** Subcommands, to any depth. They inherit nothing. */
  commands?: Record<string, Command>;
  /** Loaded when needed, so that `--help` does not pay for the engine. With none, the command prints its help. */
  load?(): Promise<(invocation: Invocation) => Promise<number>>;
}

export interface Found {
  command: Command;
  /** As it is typed, such as `fenceline run`. */
  name: string;
  /** The arguments after its name. */
  rest: string[];
}

/** The deepest command that the first arguments name. */
export function findCommand(command: Command, args: string[], name = "fenceline"): Found {
  const [word = "", ...rest] = args;
  const inner = Object.hasOwn(command.commands ?? {}, word) ? command.commands?.[word] : undefined;
  return inner ? findCommand(inner, rest, `${name} ${word}`) : { command, name, rest: args };
}

export const flagsOf = ({ flags = [], ownFlags }: Command): Record<string, Flag> => ({
  ...Object.fromEntries(flags.map((name) => [name, FLAGS[name]])),
  ...ownFlags,
  help: FLAGS.help,
});

export const formOf = ({ name, command }: Found): string => `${name} [flags] ${command.words ?? ""}`.trimEnd();

export const unknownCommand = ({ command, name, rest }: Found): FencelineError =>
  misuse(
    `There is no command ${shortName(`${name} ${rest[0]}`)}.`,
    `The commands are ${Object.keys(command.commands ?? {}).join(", ")}; flags go after the command.`,
  );

export function checkWords(found: Found, words: string[]): void {
  const { command, name } = found;
  if (command.commands && !command.words && words.length > 0) {
    if (!Object.hasOwn(command.commands, words[0] ?? "")) throw unknownCommand({ ...found, rest: words });
    throw misuse(`A flag came before \`${words[0]}\`.`, "Put flags after the command.");
  }
  const places = command.words?.replace(/[<>] .*/, "").match(/\[[^\]]*\]|\S+/g) ?? [];
  const recovery = `The form is: ${formOf(found)}`;
  const missing = places.filter((place) => !place.startsWith("["))[words.length];
  if (missing) throw misuse(`\`${shortName(name)}\` needs ${missing}.`, recovery);
  const surplus = command.words?.includes("…") ? undefined : words[places.length];
  if (surplus !== undefined) throw misuse(`\`${shortName(name)}\` does not take ${JSON.stringify(surplus)}.`, recovery);
}
