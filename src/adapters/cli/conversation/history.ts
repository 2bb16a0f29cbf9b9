import { appendFileSync, chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseJson } from "../../../core/contracts/json.ts";
import { defaultDatabase } from "../../host/places.ts";
import { attempt } from "../../system/errors.ts";
import type { Environment } from "../../system/programs.ts";

const [KEPT, LONGEST] = [500, 20_000];
/** A leading space keeps a message out, as in a shell. A server's definition may hold a key. */
const PRIVATE = /^( |\/mcp\s+add\s)/;

const lineOf = (entry: string): string => `${JSON.stringify(entry)}\n`;

/** What the user has sent, kept beside the default database. If it cannot be stored, it lasts for this process. */
export function inputHistory(env: Environment): { entries: readonly string[]; add(text: string): void } {
  const path = join(dirname(defaultDatabase(env)), "history.jsonl");
  const lines = attempt(() => readFileSync(path, "utf8").split("\n")) ?? [];
  const entries = lines
    .map(parseJson)
    .filter((entry) => typeof entry === "string")
    .slice(-KEPT);
  attempt(() => {
    chmodSync(path, 0o600);
    if (lines.length > 2 * KEPT) writeFileSync(path, entries.map(lineOf).join(""));
  });
  return {
    entries,
    add(text) {
      if (text === entries.at(-1)) return;
      entries.push(text);
      if (PRIVATE.test(text) || text.length > LONGEST) return;
      attempt(() => {
        mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        appendFileSync(path, lineOf(text), { mode: 0o600 });
      });
    },
  };
}
