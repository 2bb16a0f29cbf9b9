import { type Command, findCommand, flagsOf } from "./command.ts";

type Offer = [word: string, about: string];

const plain = (choices: readonly string[] = []): Offer[] => choices.map((choice) => [choice, ""]);

function offers(program: Command, before: string[], typed: string): Offer[] {
  const { command, rest } = findCommand(program, before);
  const flags = Object.entries(flagsOf(command));
  const [, awaiting] = flags.find(([name, { value }]) => value && rest.at(-1) === `--${name}`) ?? [];
  if (awaiting) return plain(awaiting.choices);
  if (typed.startsWith("-")) return flags.map(([name, { about }]) => [`--${name}`, about]);
  const commands = Object.entries(rest.length === 0 ? (command.commands ?? {}) : {});
  return [...commands.map(([name, { about }]): Offer => [name, about]), ...plain(command.choices)];
}

/** What the last of `args` could become, as `word<TAB>description`. With none, the shell offers files. */
export function complete(program: Command, args: string[]): string[] {
  const typed = args.at(-1) ?? "";
  return offers(program, args.slice(0, -1), typed)
    .filter(([word]) => word.startsWith(typed))
    .map((offer) => offer.join("\t"));
}
