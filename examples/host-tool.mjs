// Gives a model one of the application's own functions, and decides on each call.
//   node examples/host-tool.mjs
import { createEngine, defineTool } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import * as v from "valibot";

const stock = new Map([["pen", 12]]);

const reserve = defineTool({
  description: "Reserves some of an item, and says how many are left.",
  input: v.object({ item: v.string(), count: v.pipe(v.number(), v.integer(), v.minValue(1)) }),
  run({ item, count }) {
    const left = (stock.get(item) ?? 0) - count;
    if (left < 0) throw new Error(`There is not enough of ${item}.`);
    stock.set(item, left);
    return { left };
  },
});

// A real model is a name, such as "anthropic/claude-sonnet-4-5". This one needs no key.
const model = scriptedModel([
  '```reserve\n{"item":"pen","count":5}\n```',
  ({ user }) => `\`\`\`KILL\nReserved, with ${user.match(/"left": (\d+)/)[1]} left.\n\`\`\``,
]);

const engine = await createEngine({ storage: ":memory:", model, tools: { reserve } });
const workspace = await engine.workspace({});

const run = workspace.run("Reserve five pens.");
for await (const event of run) {
  if (event.type !== "proposal") continue;
  console.log(`Accepting ${event.command}`);
  await event.accept();
}
console.log((await run.result).content);
await engine.close();
