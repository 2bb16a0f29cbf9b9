// Compiled against the installed package, and never run.
import { createEngine, defineTool, FencelineError, type RunResult, unstorageFiles, type Workspace } from "fenceline";
import * as bun from "fenceline/bun";
import * as core from "fenceline/core";
import * as deno from "fenceline/deno";
import * as edge from "fenceline/edge";
import { parse, type Statement } from "fenceline/parser";
import { createServer } from "fenceline/server";
import { memoryStorage, scriptedModel } from "fenceline/testing";
import * as v from "valibot";

const double = defineTool({ description: "Doubles.", input: v.object({ n: v.number() }), run: ({ n }) => n * 2 });
const engine = await createEngine({ storage: memoryStorage(), model: scriptedModel([]), tools: { double } });
const workspace: Workspace = await engine.workspace({ root: "." });

const run = workspace.run("Count the tests.", { output: v.object({ tests: v.number() }), maxTurns: 5 });
for await (const event of run) {
  if (event.type === "proposal") await event.accept();
  // @ts-expect-error A row cannot be accepted.
  if (event.type === "row") await event.accept();
}
export const result: RunResult<{ tests: number }> = await run.result;
// @ts-expect-error The output has the schema's type, and is not `any`.
export const wrong: string | undefined = (await run.result).output?.tests;
// @ts-expect-error Settings have their types too.
await createEngine({ settings: { maxTurns: true } });
// @ts-expect-error What is internal is not in the package's types.
export type Internal = (typeof Workspace)["handleOf"];
// @ts-expect-error A class that is exported only as a type cannot be used as a value.
export const isEngine = engine instanceof core.Engine;

export const statements: readonly Statement[] = parse("```NOTE```").statements;
export const response: Response = await createServer(engine).app.request("/health");
export const statusOf = (error: unknown) => (error instanceof FencelineError ? error.problem.status : 500);
export const others = [bun.createEngine, core.createEngine, deno.createEngine, edge.createEngine, unstorageFiles];
