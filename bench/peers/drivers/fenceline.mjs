// Fenceline as built in dist/, on its defaults, with the journal on disk.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join, relative } from "node:path";
import process from "node:process";
import { toolRan } from "../work.mjs";

// Probes only. An edit has happened at the rename that puts it in place, before the engine has stored its result.
if (process.env.TOOL_LOG) {
  const { renameSync } = fs;
  fs.renameSync = (from, to) => {
    renameSync(from, to);
    toolRan("edit", relative(".", to));
  };
  syncBuiltinESMExports();
}
const { createEngine } = await import("../../../dist/node.js");

export default async ({ url, state, approval, governed }) => {
  const engine = await createEngine({
    storage: join(state, "fenceline.db"),
    // The package limits cost, so its model needs a price.
    model: { name: "scripted", baseUrl: url, price: governed && { input: 1, output: 5 } },
  });
  if (governed) await (await import("./example-package.mjs")).activateExample(engine);
  const follow = (begin) => async (job) => {
    const { content, problem, reason } = await begin(await engine.workspace({ root: ".", name: job.id }), job).result;
    if (reason?.proposal) return "paused";
    if (problem ?? reason) throw new Error((problem ?? reason).detail);
    return content;
  };
  return {
    start: follow((workspace, { prompt }) => workspace.run(prompt, { proposals: approval ? "review" : "accept" })),
    resume: follow((workspace) => workspace.resume()),
    approve: follow((workspace) => workspace.resume({ onProposal: (proposal) => proposal.accept() })),
    close: () => engine.close(),
  };
};
