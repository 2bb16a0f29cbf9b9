import process from "node:process";
import { attempt } from "../system/errors.ts";
import type { Environment } from "../system/programs.ts";
import { PASSPHRASE_VARIABLE } from "../system/secrets.ts";
import { readTextFile } from "./config.ts";

const DOTENV_FILES = ["", ".development", ".production", ".test"].flatMap((mode) => [
  `.env${mode}`,
  `.env${mode}.local`,
]);

/**
 * The variables that the user set. Unless told not to, Bun adds those of a `.env` in the working folder, and a
 * checkout must not get to choose the provider's address or approve its own effects. So what such a file could
 * have supplied is dropped.
 */
function variablesOfUser(): Environment {
  if (!process.versions.bun || process.execArgv.includes("--no-env-file")) return process.env;
  const text = DOTENV_FILES.map((name) => attempt(() => readTextFile(name)) ?? "").join("\n");
  const mayBeFromFile = ([name, value = ""]: [string, string | undefined]): boolean =>
    text.split(/[^\w.-]+/).includes(name) && (text.includes(value) || /[$\\]/.test(text));
  return Object.fromEntries(Object.entries(process.env).filter((variable) => !mayBeFromFile(variable)));
}

let passphrase: string | undefined;

/** The user's variables, less the operator's passphrase: no setting, child process or `${NAME}` can have that. */
export function userEnvironment(): Environment {
  const { [PASSPHRASE_VARIABLE]: given, ...others } = variablesOfUser();
  passphrase ??= given;
  delete process.env[PASSPHRASE_VARIABLE];
  return others;
}

export function passphraseFromEnvironment(): string | undefined {
  userEnvironment();
  return passphrase;
}
