import { readFileSync } from "node:fs";
import { generateKeys, signerOf } from "../../../dist/node.js";

const TABLES = ["local-first/models.json", "three-children/fanout.json", "deploys/risk.json"];
const read = (path) => readFileSync(new URL(`../../../examples/policy/${path}`, import.meta.url));

/** Puts the example tables in force on an engine's database, with an envelope. */
export async function activateExample(engine) {
  const files = {
    ...Object.fromEntries(TABLES.map((path) => [path, read(path)])),
    "policy.json": JSON.stringify({ name: "example", envelope: { maxTurns: 10_000, maxCostUsd: 1000 } }),
  };
  const [policy, signer] = [await engine.policy(), await signerOf(await generateKeys())];
  const operator = policy.operator(signer);
  await operator.enrol();
  await operator.activate(await policy.plan((await policy.install(await policy.pack(files, signer))).digest));
}
