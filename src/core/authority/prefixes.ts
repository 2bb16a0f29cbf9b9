// Only text in which the shell would expand nothing: no `$`, backtick, backslash, glob, tilde or operator.
const PIECE = String.raw`[\w@%+=:,./-]|'[^'\n]*'|"[^"$\x60\\!\n]*"`;
const WORD = new RegExp(`(?:${PIECE})+`, "g");
/** A word of several million characters would overflow the stack of the pattern above. */
const LONGEST = 100_000;

/** The words of one simple command. Undefined for anything else, since more could ride along with it. */
export function wordsOf(command: string): string[] | undefined {
  if (command.length > LONGEST) return undefined;
  const text = command.trim();
  // To the shell, other kinds of space are part of a word.
  if (/[^\S \t\n]/.test(command)) return undefined;
  if (text === "" || /[^ \t]/.test(text.replace(WORD, ""))) return undefined;
  const words = (text.match(WORD) ?? []).map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
  // A leading assignment would change how the program runs.
  return words[0]?.includes("=") ? undefined : words;
}

/** Whether a command is one program whose words start with one of the prefixes. */
export function isCovered(command: string, prefixes: Iterable<string>): boolean {
  const words = wordsOf(command);
  return (
    words !== undefined &&
    [...prefixes].some((prefix) => wordsOf(prefix)?.every((word, index) => word === words[index]))
  );
}
