// Runs the scenario to its end on the built package: node job.mjs ROOT DATABASE LEASE_MS
import process from "node:process";
import { createEngine } from "../../dist/node.js";
import { scriptedModel } from "../../dist/testing.js";
import { finish, reply } from "./scenario.mjs";

const [root, storage, leaseMs] = process.argv.slice(2);
const engine = await createEngine({ storage, model: scriptedModel(reply), settings: { leaseMs: Number(leaseMs) } });
console.log("started");
const { status, problem } = await finish(engine, root);
await engine.close();
console.log(status, problem?.detail ?? "");
process.exitCode = status === 200 ? 0 : 1;
