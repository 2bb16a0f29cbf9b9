// Runs a tool that computes in a worker thread, where it cannot hold up the engine and can be stopped.
//   node examples/worker-tool.mjs
import { createEngine, defineTool } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import * as v from "valibot";

const primes = defineTool({
  description: "Counts the primes below a number.",
  input: v.object({ below: v.pipe(v.number(), v.integer()) }),
  // It only computes, so nobody is asked.
  effect: "pure",
  timeoutMs: 10_000,
  worker: new URL("./count-primes.mjs", import.meta.url),
});

// A real model is a name, such as "anthropic/claude-sonnet-4-5". This one needs no key.
const model = scriptedModel([
  '```primes\n{"below":100000}\n```\n\n```WAIT\n```',
  ({ user }) => `\`\`\`KILL\nThere are ${user.match(/"primes": (\d+)/)[1]}.\n\`\`\``,
]);

const engine = await createEngine({ storage: ":memory:", model, tools: { primes } });
const workspace = await engine.workspace({});
const { content } = await workspace.run("How many primes are below 100,000?").result;
console.log(content);
await engine.close();
