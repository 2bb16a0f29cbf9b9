import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type ParseError, parse } from "jsonc-parser";
import * as v from "valibot";
import { isRecord } from "../../core/contracts/json.ts";
import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Candidate } from "../../core/ports/family.ts";
import { attempt, reasonOf } from "../system/errors.ts";
import { inBrief } from "../tools/guard.ts";
import { PROJECT_FILE as FILE, McpDefinition } from "./definition.ts";
import { maskSecrets } from "./masking.ts";

const LONGEST_SOURCE = 2 ** 18;

const badSource = (detail: string): Failure =>
  fail(400, "bad-source", detail, { recovery: 'The form is {"mcpServers":{"alias":{"command":"…"}}}.' });

function projectFile(root: string | undefined): Result<string> {
  try {
    const stats = root === undefined ? undefined : lstatSync(join(root, FILE), { throwIfNoEntry: false });
    if (root === undefined || !stats) return ok("{}");
    // A link could lead to the user's own configuration.
    if (!stats.isFile()) return badSource(`${FILE} is not a plain file.`);
    return stats.size > LONGEST_SOURCE ? tooLong(FILE) : ok(readFileSync(join(root, FILE), "utf8"));
  } catch (error) {
    return badSource(`${FILE} cannot be read: ${reasonOf(error)}.`);
  }
}

const tooLong = (name: string): Failure => badSource(`${name} is longer than ${LONGEST_SOURCE / 1024} KiB.`);

/** No fault quotes the text, which may hold secrets. */
function entriesOf(name: string, text: string): Result<[string, unknown][]> {
  if (text.length > LONGEST_SOURCE) return tooLong(name);
  const errors: ParseError[] = [];
  const json: unknown = attempt(() => parse(text.replace(/^\uFEFF/, ""), errors, { allowTrailingComma: true }));
  if (errors[0])
    return badSource(`${name} is not JSON, at line ${text.slice(0, errors[0].offset).split("\n").length}.`);
  const servers = isRecord(json) ? (json.mcpServers ?? json.servers ?? json) : undefined;
  return isRecord(servers) ? ok(Object.entries(servers)) : badSource(`${name} holds no object of servers.`);
}

function candidateOf(name: string, entry: unknown): Candidate<McpDefinition> | undefined {
  const parsed = v.safeParse(McpDefinition, entry);
  if (!parsed.success) return undefined;
  const alias = (/[A-Za-z].{0,63}/.exec(name)?.[0] ?? "server").replace(/[^\w-]/g, "-");
  // What runs unreviewed is for the user to say, not for a file that they were handed.
  const { read: _, ...offered } = parsed.output;
  const { definition } = maskSecrets(alias, offered);
  const { command, args = [], url } = definition;
  const action = url ? `Connects to ${url}` : `Runs ${[command, ...args].join(" ")}`;
  const caveat = JSON.stringify(definition).includes("${") ? " It names variables, so only the user can add it." : "";
  return { alias, definition, summary: `${inBrief(action, 200)}.${caveat}` };
}

/** It only reads. An entry that is not a definition is passed over, unless all are. */
export function discoverServers(
  { query = "", source }: { query?: string; source?: string },
  root: string | undefined,
): Result<Candidate<McpDefinition>[]> {
  const name = source === undefined ? FILE : "The source";
  const text = source === undefined ? projectFile(root) : ok(source);
  const entries = text.ok ? entriesOf(name, text.value) : text;
  if (!entries.ok) return entries;
  const candidates = entries.value.flatMap(([alias, entry]) => candidateOf(alias, entry) ?? []);
  if (candidates.length === 0 && entries.value.length > 0)
    return badSource(`${name} has no entry that is a server's definition.`);
  const wanted = query.trim().toLowerCase();
  return ok(candidates.filter(({ alias, summary }) => `${alias} ${summary}`.toLowerCase().includes(wanted)));
}
