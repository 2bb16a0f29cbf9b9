import { parse } from "../../../parser/index.ts";
import { readTextFile } from "../config.ts";
import { misuse } from "../flags.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, readStdin } from "../terminal.ts";

const TIERS = ["model", "program", "client"] as const;

export async function parseText({ flags, words: [file = "-"] }: Invocation): Promise<number> {
  const tier = TIERS.find((name) => name === (flags.tier ?? "model"));
  if (!tier) throw misuse(`There is no tier named ${flags.tier}.`, `The tiers are ${TIERS.join(", ")}.`);
  const text = file === "-" ? await readStdin() : readTextFile(file);
  if (text === undefined) throw misuse(`There is no file ${file}.`, "Name a file, or pipe the text in.");

  const reading = parse(text, { tier, executors: flags.executor });
  if (flags.json) printJson(reading);
  else print(JSON.stringify(reading, null, 2));
  return reading.unparsedTail || reading.diagnostics.some(({ severity }) => severity === "error") ? 1 : 0;
}
