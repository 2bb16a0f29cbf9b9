// An application that plays the recording on a checkout, under the policy, and prints the events as `--json` does.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import process from "node:process";
import { createEngine, defineTool, generateKeys, signerOf } from "fenceline";
import { createServer } from "fenceline/server";
import { replayModel } from "fenceline/testing";
import * as v from "valibot";

const [root, storage] = process.argv.slice(2);
const here = (path) => new URL(path, import.meta.url);
const model = replayModel(JSON.parse(readFileSync(here("recording.json"), "utf8")));
const input = v.object({ n: v.number() });
const double = defineTool({ description: "Doubles.", input, worker: here("double.mjs") });
const engine = await createEngine({ storage, model, tools: { double }, settings: { token: crypto.randomUUID() } });

const [policy, signer] = [await engine.policy(), await signerOf(await generateKeys())];
const files = { "shape-fanout.js": readFileSync(here("policy/shape-fanout.js"), "utf8") };
await policy.operator(signer).enrol();
const { digest } = await policy.install(await policy.pack(files, signer, { name: "alone" }));
await policy.operator(signer).activate(await policy.plan(digest));

const workspace = await engine.workspace({ root });
for await (const event of workspace.run("Use everything.")) {
  if (event.type === "proposal") await event.accept();
  console.log(JSON.stringify(event));
}
assert.equal((await workspace.do('```double\n{"n":21}\n```')).at(-1).body.text, "42");

const { app, drain } = createServer(engine);
assert.match(await (await app.request("/console.js")).text(), /agui/);
await drain();
await engine.close();
