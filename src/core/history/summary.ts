import { billOf } from "../accounting/bill.ts";
import { describeBill } from "../accounting/describe.ts";
import type { Accounting } from "../contracts/accounting.ts";
import { clip, oneLine } from "../text/characters.ts";
import type { TurnDigest, WorkerDigest } from "./digest.ts";

/** Text from a model or a file, as a code span that it cannot break out of. */
function quoted(text: string): string {
  const flat = oneLine(clip(text.replace(/\s+/g, " ").trim(), 200));
  const ticks = "`".repeat(Math.max(0, ...(flat.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${ticks} ${flat} ${ticks}`;
}

/** A command that fails has done its job; that is no error of the engine's. */
const isError = ({ status, facts }: TurnDigest["rows"][number]): boolean =>
  status >= 400 && facts?.exitCode === undefined;

function summariseTurn({ loop, turn, kind, files, weight, budget, requests, rows, outside }: TurnDigest): string[] {
  const size = weight === undefined ? [] : [`weight ${weight}${budget ? ` of ${budget}` : ""}`];
  const counts = new Map<string, number>();
  for (const { op, operands = [], status, problem, facts } of rows.filter((row) => row.op !== "ops")) {
    const outcome =
      facts?.exitCode === undefined
        ? `${status}${problem ? ` ${quoted(problem.detail)}` : ""}`
        : `exit ${facts.exitCode}`;
    const line = [op, ...operands.map(quoted), outcome].join(" ");
    counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  return [
    `#### Turn ${loop}/${turn}: ${[kind, ...(files ? [files] : []), ...size].join(", ")}`,
    ...(requests.length > 0 ? [`- ${describeBill(billOf(requests))}`] : []),
    ...requests.flatMap(({ problem }) => (problem ? [`- request refused or failed: ${quoted(problem.detail)}`] : [])),
    ...(requests.some(({ reasoningWithheld }) => reasoningWithheld)
      ? ["- the model reasoned, but its provider returned no text of it"]
      : []),
    ...(outside ? [`- outside the fences: ${quoted(outside)}`] : []),
    ...[...counts].map(([line, count]) => `- ${line}${count > 1 ? ` ×${count}` : ""}`),
    "",
  ];
}

export function summarise(workers: readonly WorkerDigest[], usage: Accounting): string {
  const errors = workers.flatMap(({ turns }) => turns.flatMap(({ rows }) => rows.filter(isError)));
  const sections = workers.flatMap(({ workspace, worker, loops, turns }) => [
    `## ${workspace}, worker ${worker}\n`,
    ...loops.flatMap(({ loop, prompts, ending, usage }) => [
      `### Loop ${loop}: ${ending ? `${ending.status}${ending.problem ? ` ${quoted(ending.problem.detail)}` : ""}` : "unfinished"}`,
      ...prompts.map((prompt) => `- prompt: ${quoted(prompt)}`),
      ...(ending?.content ? [`- answer: ${quoted(ending.content)}`] : []),
      `- ${describeBill(usage)}\n`,
      ...turns.filter((turn) => turn.loop === loop).flatMap(summariseTurn),
    ]),
  ]);
  return [`# Digest\n\n${describeBill(usage)}. Failed operations: ${errors.length}.\n`, ...sections].join("\n");
}
