import { readFile, stat } from "node:fs/promises";
import type { Explanation, Inspection, Policy, Simulation } from "../../../../core/api.ts";
import { FencelineError, problem, unwrap } from "../../../../core/contracts/result.ts";
import { fixed } from "../../../../core/decisions/bounds.ts";
import { tooLarge } from "../../../../core/decisions/documents.ts";
import type { Detail } from "../../../../core/policy/inspection/entries.ts";
import { explained } from "../../../../core/policy/inspection/explain.ts";
import { currentDetails } from "../../../../core/policy/inspection/inspect.ts";
import { plural } from "../../../../core/text/characters.ts";
import { type Invocation, withEngine } from "../../invocation.ts";
import { print, printJson, visibleLine } from "../../terminal.ts";

const HEALTH = { sound: "", "safe-mode": " (safe mode)", blocked: " (all work is refused)" };

/** Every column but the last is as wide as its widest cell. */
export function table(rows: string[][]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = rows[0]?.slice(0, -1).map((_, column) => width(column)) ?? [];
  return rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")}`);
}

const factLines = ({ facts }: Explanation): string[] => table(facts.map(({ label, text }) => [label, text]));

const titled = (title: string, lines: string[]): string[] => (lines.length > 0 ? ["", title, ...lines] : []);

/** What has ended shares its name with what replaced it, so it is listed with its ref. */
function history({ generations, envelopes, guards, derived, budgets, selections, refusals }: Inspection): string[] {
  const ended = [...generations, ...envelopes, ...guards, ...derived, ...budgets, ...selections].filter(
    ({ inForce, state }) => !inForce && state !== "session-active",
  );
  return [
    ...titled("Ended:", table(ended.map(({ kind, name, state, ref }) => [kind, name, state, ref]))),
    ...titled("Refusals:", table(refusals.map(({ at = "", ref, summary }) => [at, ref, summary]))),
  ];
}

function inspectionLines(all: Inspection, isWhole: boolean): string[] {
  const { decisive, defaults, summary, audit } = all;
  const details: Detail[] = isWhole ? currentDetails(all) : summary.details;
  const missing = (["registries", "peers"] as const).filter((section) => !all[section].available);
  return [
    `operator-policy: ${all["operator-policy"]}${HEALTH[all.health]}`,
    `${defaults.name}: ${defaults.digest}`,
    ...(decisive ? titled(`Decisive: ${decisive.summary}`, factLines(explained(decisive))) : []),
    ...titled("Details:", table(details.map(({ kind, name, summary: text }) => [kind, name, text]))),
    ...(isWhole ? history(all) : summary.more > 0 ? [`  and ${summary.more} more, which --all lists`] : []),
    "",
    ...(audit.unreadable > 0 ? [`${plural(audit.unreadable, "record")} of decisions could not be read.`] : []),
    ...(missing.length > 0 ? [`Unavailable: ${missing.join(", ")}.`] : []),
    "`fenceline policy explain NAME` says more of any name or ref.",
  ];
}

const explanationLines = (entry: Explanation): string[] => [
  `${entry.name}: ${entry.summary}`,
  ...factLines(entry.ref.endsWith(entry.name) ? entry : { ...entry, facts: [...entry.facts, refOf(entry)] }),
];

const refOf = ({ ref }: Detail): Explanation["facts"][number] => ({ label: "ref", text: ref });

function simulationLines({ name, replayed, skipped, changes, unrecorded, untried, trusted }: Simulation): string[] {
  const rows = changes.map(({ recorded: { at, hook, workspace, worker, summary }, simulated }) => [
    ...[at, hook, `${workspace}/${worker}`],
    `${summary} -> ${simulated.summary}`,
  ]);
  return [
    `${name} would change ${changes.length} of ${plural(replayed, "recorded decision")}.`,
    ...table(rows),
    ...(skipped > 0 ? [`There was no time for ${plural(skipped, "older offer")}.`] : []),
    ...unrecorded.map(
      (hook) => `No offer of ${hook} is on record. An active table for it, even with no rules, records them.`,
    ),
    ...(untried.length > 0 ? [`Not exercised by a replay: ${untried.join(", ")}.`] : []),
    ...(trusted ? [] : ["Its author is not trusted, so it cannot be installed yet."]),
  ];
}

const view =
  <T>(get: (policy: Policy, words: string[]) => Promise<T>, lines: (value: T, invocation: Invocation) => string[]) =>
  (invocation: Invocation): Promise<number> =>
    withEngine(invocation, async (engine) => {
      const value = await get(await engine.policy(), invocation.words);
      if (invocation.flags.json) printJson(value);
      else print(lines(value, invocation).map(visibleLine).join("\n"));
      return 0;
    });

/** A word that names no file is the name or digest of an installed package. */
async function packageOf(word: string): Promise<string> {
  const file = await stat(word).catch(() => undefined);
  if (!file?.isFile() && !/[/\\]/.test(word)) return word;
  if (file && file.size > 2 * fixed("packageBytes"))
    return unwrap(tooLarge("The package", "packageBytes", "package-verification"));
  return readFile(word, "utf8").catch(() => {
    const recovery = "Name a file that `fenceline policy pack` wrote, or an installed package.";
    throw new FencelineError(problem(404, "no-package", `${word} is not a file that can be read.`, { recovery }));
  });
}

export const inspect = view(
  (policy) => policy.inspect(),
  (all, { ownFlags }) => inspectionLines(all, ownFlags.all === true),
);

export const explain = view((policy, [subject]) => policy.explain(subject), explanationLines);

export const graph = view(
  async (policy) => ({ mermaid: await policy.graph() }),
  ({ mermaid }) => mermaid.split("\n"),
);

export const simulate = view(async (policy, [word = ""]) => policy.simulate(await packageOf(word)), simulationLines);
