import { type Found, flagsOf, formOf } from "./command.ts";

function table(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

export function helpFor(found: Found): string {
  const { command, name } = found;
  const forms = [command.load && formOf(found), command.commands && `${name} <command> [flags]`].filter(Boolean);
  const commands = Object.entries(command.commands ?? {}).map(([word, { words, about, load }]): [string, string] => [
    `${word} ${load ? (words ?? "") : "<command>"}`,
    about,
  ]);
  const flags = Object.entries(flagsOf(command))
    .filter(([flag]) => flag !== "help")
    .map(([flag, { value = "", about }]): [string, string] => [`--${flag} ${value}`, about]);
  return [
    `Usage: ${forms.join("\n       ")}`,
    `${command.about}.`,
    commands.length > 0 && `Commands:\n${table(commands)}`,
    flags.length > 0 && `Flags:\n${table(flags)}`,
    command.examples && `Examples:\n${command.examples.map((line) => `  fenceline ${line}`.trimEnd()).join("\n")}`,
    command.commands && `\`${name} <command> --help\` lists its flags.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
