// A Worker as a host would write it. A request brings the files and the work, and is answered with what came of it.
import { createEngine, defineTool, unstorageFiles } from "fenceline";
import { createStorage } from "unstorage";
import * as v from "valibot";

const double = defineTool({
  description: "Doubles a number.",
  input: v.object({ n: v.number() }),
  effect: "pure",
  run: ({ n }) => n * 2,
});

export default {
  async fetch(request, env) {
    const { url, model, tree, prompt, operations } = await request.json();
    const store = createStorage();
    for (const [path, text] of Object.entries(tree)) await store.setItemRaw(path, text);
    const engine = await createEngine({ storage: url, env, model, tools: { double } });
    try {
      const workspace = await engine.workspace({ name: "edge", files: unstorageFiles(store) });
      const diffs = [];
      const onProposal = (proposal) => diffs.push(proposal.diff) && proposal.accept();
      const result = prompt ? await workspace.run(prompt, { onProposal }).result : undefined;
      const rows = operations ? await workspace.do(operations) : await workspace.log();
      const read = async (path) => [path, await new Response(await store.getItemRaw(path)).text()];
      const files = Object.fromEntries(await Promise.all(Object.keys(tree).map(read)));
      return Response.json({ result, rows, diffs, files, hasNode: "process" in globalThis || "Buffer" in globalThis });
    } finally {
      await engine.close();
    }
  },
};
