import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createEngine, type EngineOptions, type LogRow, type RunOptions } from "fenceline";
import { type Scripted, scriptedModel } from "fenceline/testing";
import { onTestFinished } from "vitest";
import { checkout, scratch, type Tree } from "./scratch.ts";

/** One fenced operation. */
export function op(heading: string, body?: string) {
  const fence = body?.includes("```") ? "````" : "```";
  return `${fence}${heading}\n${body === undefined ? "" : `${body}\n`}${fence}\n`;
}

export const answer = (text = "done") => op("KILL", text);

/** An engine that sees none of this machine's keys or folders, and is closed when the test ends. */
export async function testEngine(options: EngineOptions = {}) {
  const env = { PATH: process.env.PATH, HOME: scratch(), ...options.env };
  const engine = await createEngine({ storage: ":memory:", ...options, env });
  onTestFinished(() => engine.close());
  return engine;
}

/** A workspace on a fresh checkout of `tree`. */
export async function project(tree: Tree, options: EngineOptions & { root?: string } = {}) {
  const { root = checkout(tree), ...rest } = options;
  const engine = await testEngine(rest);
  const workspace = await engine.workspace({ root });
  return {
    root,
    engine,
    workspace,
    read: (path: string) => readFileSync(join(root, path), "utf8"),
    bytes: (path: string) => [...readFileSync(join(root, path))],
    /** Runs operations with no model, and gives the first row. */
    one: async (heading: string, body?: string) => (await workspace.do(op(heading, body)))[0] as LogRow,
  };
}

type Script = Parameters<typeof scriptedModel>[0];

/** Runs a scripted model to its end, accepting every effect. */
export async function converse(
  tree: Tree,
  script: Script,
  options: EngineOptions & { root?: string; run?: RunOptions; contextWindow?: number } = {},
) {
  const { run, contextWindow, ...rest } = options;
  const model = scriptedModel(script, { contextWindow });
  const setup = await project(tree, { model, ...rest });
  const result = await setup.workspace.run("Do the task.", { proposals: "accept", ...run }).result;
  const log = await setup.workspace.log();
  /** The rows of one turn of the first loop, less its `ops` row. */
  const turn = (number: number) =>
    log.filter((row) => row.turn === number && row.op !== "ops" && row.origin !== "user");
  return { ...setup, model, result, log, turn, packets: model.packets.map(({ user }) => user) };
}

/** The anchor that a packet last showed on a line with this text. */
export function anchorOf(packet: string, text: string) {
  const line = packet
    .split("\n")
    .findLast((shown) => /^\d+<@/.test(shown) && shown.slice(shown.indexOf(">") + 1) === text);
  if (!line) throw new Error(`No anchored line reads ${JSON.stringify(text)}.`);
  return line.slice(line.indexOf("@"), line.indexOf(">"));
}

export const outcomes = (rows: LogRow[]) => rows.map(({ op, status }) => `${op} ${status}`);

/** What a FIND row lists. */
export const found = (row: LogRow) => JSON.parse(row.body?.text ?? "[]");

export const foundPaths = (row: LogRow) => found(row).map(([first]) => first.path);

export type { Scripted };
