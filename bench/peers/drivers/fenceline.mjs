// Fenceline as built in dist/, on its defaults, with the journal on disk.
import { join } from "node:path";
import { createEngine } from "../../../dist/node.js";

export default async ({ url, state }) => {
  const engine = await createEngine({
    storage: join(state, "fenceline.db"),
    model: { name: "scripted", baseUrl: url },
  });
  return {
    async start({ id, prompt }) {
      const workspace = await engine.workspace({ root: ".", name: id });
      const { content, problem, reason } = await workspace.run(prompt, { proposals: "accept" }).result;
      if (problem ?? reason) throw new Error((problem ?? reason).detail);
      return content;
    },
    close: () => engine.close(),
  };
};
