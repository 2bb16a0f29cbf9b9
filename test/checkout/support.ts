import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { EngineOptions, LogRow, ProposalEvent, RunOptions } from "fenceline";
import { memoryStorage, scriptedModel } from "fenceline/testing";
import { answer, op, project } from "../support/harness.ts";
import { scratch, type Tree } from "../support/scratch.ts";

/** A real folder with no git, which opens many times faster than a checkout. */
export const folder = (tree: Tree, { settings, ...options }: EngineOptions & { root?: string } = {}) =>
  project(
    {},
    {
      root: scratch(tree),
      storage: memoryStorage(),
      ...options,
      settings: { git: false, include: ["**"], ...settings },
    },
  );

/** A pattern where the heading would not take it bare. */
export const by = (pattern: string) => JSON.stringify([{ pattern }]);

/** The two kinds of place that can be written, by what comes before a path. */
export const PLACES = [
  ["files", ""],
  ["entries", "worker:///"],
] as const;

/** A workspace with `tree` in files or in entries. In what `run` is given, `(:name)` stands for that name there. */
export async function holding(prefix: string, tree: Tree, options?: EngineOptions) {
  const setup = await folder(tree, options);
  const { workspace, root, read, one } = setup;
  const placed = (text: string) => text.replaceAll("(:", `(${prefix}`);
  const run = (...operations: string[]) => workspace.do(placed(operations.join("")));
  if (prefix) await run(...Object.keys(tree).map((path) => op(`MOVE (${path}) (:${path})`)));
  let copies = 0;
  return {
    ...setup,
    run,
    one: async (heading: string, body?: string) => (await run(op(heading, body)))[0],
    /** Exactly what it holds, or undefined if it is absent. */
    async text(path: string) {
      const file = prefix ? `.copies/${++copies}` : path;
      if (prefix) await one(`COPY (${prefix}${path}) (${file})`);
      return existsSync(join(root, file)) ? read(file) : undefined;
    },
  };
}

type Setup = Awaited<ReturnType<typeof project>>;

/** Gives a model one loop, in which it writes these operations and then concludes. It gives their rows. */
export async function say({ workspace }: Pick<Setup, "workspace">, text: string, options: RunOptions = {}) {
  const model = scriptedModel([text, answer()]);
  const before = (await workspace.log()).length;
  const { status, problem } = await workspace.run("Go on.", { proposals: "accept", model, ...options }).result;
  if (status !== 200) throw new Error(`The loop ended at ${status}: ${problem?.detail}`);
  const rows = (await workspace.log()).slice(before).filter(({ origin, op }) => !origin && op !== "ops");
  return rows.slice(0, -1);
}

/** Options that put every proposal to `decide`. */
export const reviewing = (decide: (proposal: ProposalEvent) => unknown): RunOptions => ({
  proposals: "review",
  onProposal: async (proposal) => void (await decide(proposal)),
});

/** A row's lines, each with its number and its anchor. */
export function linesOf({ body }: LogRow) {
  const texts = body?.text.split("\n") ?? [];
  const numbers = body?.numbers?.flatMap(([first, last]) => range(first, last));
  return texts.map((text, index) => ({
    text,
    number: numbers?.[index] ?? index + 1,
    anchor: body?.anchors && `@${body.anchors.slice(index * 5, index * 5 + 5)}`,
  }));
}

export const shown = (row: LogRow) => linesOf(row).map(({ number, text }) => `${number}:${text}`);

export function anchorIn(row: LogRow, text: string) {
  const anchor = linesOf(row).find((line) => line.text === text)?.anchor;
  if (!anchor) throw new Error(`No anchored line of the row reads ${JSON.stringify(text)}.`);
  return anchor;
}

export const statuses = (rows: LogRow[]) => rows.map(({ status }) => status);

export const kindOf = ({ status, problem }: LogRow) => `${status} ${problem?.type.split(":").at(-1) ?? ""}`.trim();

export const range = (first: number, last: number) =>
  Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** `line 1` to `line N`. */
export const numberedLines = (count: number) =>
  range(1, count)
    .map((line) => `line ${line}\n`)
    .join("");

/** Every file under a folder, with its mode and bytes. */
export const snapshot = (root: string) =>
  Object.fromEntries(
    (readdirSync(root, { recursive: true }) as string[])
      .map((path) => [path, lstatSync(join(root, path))] as const)
      .filter(([, stats]) => stats.isFile())
      .map(([path, { mode }]) => [path, `${mode.toString(8)} ${readFileSync(join(root, path), "latin1")}`]),
  );
