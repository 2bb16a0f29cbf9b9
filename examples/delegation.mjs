// A model splits a job between two workers that run at once, and joins their answers.
// The model is scripted, so this needs no key:  node examples/delegation.mjs
import { createEngine } from "fenceline";
import { scriptedModel } from "fenceline/testing";

const op = (heading, body = "") => `\`\`\`${heading}\n${body}\n\`\`\`\n`;

// One model serves every worker. A packet says whose turn it is.
const model = scriptedModel(({ user }) => {
  if (user.includes("You are worker://fruit")) return op("KILL", "Found: apples, pears");
  if (user.includes("You are worker://dairy")) return op("KILL", "Found: milk");
  if (user.includes("## Child Workers")) return op("WAIT");

  const found = [...user.matchAll(/Found: (.*)/g)].map(([, items]) => items).sort();
  if (found.length > 0) return op("KILL", `Buy ${found.join(" and ")}.`);
  return [
    op("WORK (worker://fruit)", "List the fruit that we need."), // It knows only this task.
    op("FORK (worker://dairy)", "List the dairy that we need."), // It also has a copy of the log.
    op("WAIT"),
  ].join("");
});

const engine = await createEngine({ storage: ":memory:", model });
const workspace = await engine.workspace();

// Every worker is bound by the run's ceilings and policy.
const run = workspace.run("Write the shopping list.", { maxTurns: 5, capabilities: { deny: [{ access: "execute" }] } });
for await (const event of run) {
  if (event.type === "row" && event.row.facts?.worker) console.log(`${event.worker} started ${event.row.facts.worker}`);
}

const { content, usage } = await run.result;
console.log(`${content} (${usage.requests.length} model calls)`);
await engine.close();
