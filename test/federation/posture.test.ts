import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createEngine as edgeEngine } from "fenceline/edge";
import { memoryStorage } from "fenceline/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { system } from "../../src/adapters/system/index.ts";
import { FIXED_LIMITS } from "../../src/core/decisions/bounds.ts";
import { STOCK_BOUNDARY } from "../../src/core/federation/baseline.ts";
import { verifyPublication } from "../../src/core/federation/publication.ts";
import { user } from "../support/cli.ts";
import { op, testEngine } from "../support/harness.ts";
import { governing, newSigner, refusalOf } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { node, role } from "./support.ts";

const alone = async (settings = {}) => node(await newSigner(), {}, { settings });

test("STOCK_BOUNDARY in src/core/federation/baseline.ts is the digest of this build's limits", async () => {
  expect((await (await alone()).posture()).posture["boundary-profile/digest"]).toBe(STOCK_BOUNDARY);
});

test.each([
  [{ maxRequests: 10, matchTimeoutMs: 5 }, false],
  [{ maxTurns: 1_000, maxRuns: 1e6 }, false],
  [{ maxRequests: 2_001 }, true],
  [{ matchTimeoutMs: -1 }, true],
  [{ maxStreamBytes: 1e9, maxRequestBytes: 1 }, true],
])("inv-extension-modified-distribution-disclosed: with %j, modified is %s", async (settings, modified) => {
  const { posture } = await (await alone(settings)).posture();
  expect(posture["baseline/modified"]).toBe(modified);
  expect(posture["boundary-profile/digest"] !== STOCK_BOUNDARY).toBe(modified);
});

test("inv-extension-modified-distribution-disclosed: a build with another fixed limit says so", async () => {
  const { value } = FIXED_LIMITS.tableRules;
  onTestFinished(() => void Object.assign(FIXED_LIMITS.tableRules, { value }));
  Object.assign(FIXED_LIMITS.tableRules, { value: value + 1 });
  expect((await (await alone()).posture()).posture["baseline/modified"]).toBe(true);
});

test("it declares the limits of a room's turn and the effective entries, and never a trial's", async () => {
  const { engine, posture } = await alone({ maxTokens: 900, maxFileBytes: 10 });
  const { operator, policy, install, activate } = await governing(engine);
  await operator.envelope({ maxTurns: 7 }, { name: "rooms", operations: ["room-turn"] });
  await operator.envelope({ maxTurns: 1 }, { name: "loops", operations: ["loop"] });
  await activate(role("poet", "Rhyme."));
  const { declaration } = await posture();
  expect(declaration.limits).toEqual({ maxTurns: 7, maxTokens: 900, loopTimeoutMs: 86_400_000 });
  expect(declaration["semantic-entries"].map((entry) => entry["entry/ref"])).toContain("poet");

  const tried = { ...role("poet", "Do not rhyme."), "policy.json": JSON.stringify({ envelope: { maxTurns: 2 } }) };
  await operator.try(await policy.plan((await install(tried)).digest, { class: "experimental" }));
  expect((await posture()).declaration).toEqual(declaration);
});

test("an operator's key cannot be the node's", async () => {
  const { engine, signer, posture, app } = await alone();
  await (await engine.policy()).operator(signer).enrol();
  expect(await refusalOf(posture())).toMatchObject({ code: "federation/key-unusable" });
  expect(await (await app.request("http://localhost/federation/posture")).json()).toMatchObject({
    type: "urn:fenceline:no-posture",
  });
});

test("with no peers, a server only serves its posture, and asks for its key no sooner", async () => {
  const signer = await newSigner();
  const nodeKey = vi.fn(async () => signer);
  const { app, post } = await node(signer, {}, { nodeKey });
  expect((await post({})).status).toBe(404);
  expect(nodeKey).not.toHaveBeenCalled();
  const served = await (await app.request("http://localhost/federation/posture")).json();
  expect(await verifyPublication(served, signer.key, system)).toEqual({ ok: true });
});

test("an edge engine publishes too", async () => {
  const nodeKey = await newSigner();
  const engine = await edgeEngine({ storage: memoryStorage(), nodeKey });
  onTestFinished(() => engine.close());
  const published = await (await engine.federation()).posture();
  expect(await verifyPublication(published, nodeKey.key, system)).toEqual({ ok: true });
});

const KEY = `ed25519:${"a".repeat(64)}`;

test.each([
  [{ bob: { key: "abc" } }, "peers.bob.key"],
  [{ bob: { key: KEY, url: "http://me:secret@localhost" } }, "peers.bob.url"],
  [{ bob: { key: KEY, acceptModifed: true } }, "peers.bob.acceptModifed"],
  [{ bob: { key: KEY, root: "/srv" } }, "peers.bob"],
  [{ bob: { key: KEY, root: "src", capabilities: {} } }, "peers.bob.root"],
  [{ "b b": { key: KEY } }, "peers.b b"],
  [{ bob: { key: KEY }, rob: { key: KEY } }, "peers"],
])("the peers %j are refused at start-up", async (peers, place) => {
  expect((await refusalOf(testEngine({ settings: { peers } }))).detail).toBe(`The setting ${place} is not valid.`);
});

test("`policy posture` makes the node's key on first need, where only its owner can read it", async () => {
  const home = scratch();
  const [{ fenceline }, path] = [user(home, home), join(home, ".local/share/fenceline/node.key")];
  await fenceline(["policy", "inspect"]);
  expect(existsSync(path)).toBe(false);

  const [json, text] = await Promise.all([["--json"], []].map((flags) => fenceline(["policy", "posture", ...flags])));
  const published = JSON.parse(json.stdout);
  expect(await verifyPublication(published, published.posture["node/key"], system)).toEqual({ ok: true });
  expect(text.stdout).toMatch(new RegExp(`^node key +${published.posture["node/key"]}\nbaseline +stock\n`));
  expect(statSync(path).mode & 0o777).toBe(0o600);

  const input = op("READ (.local/share/fenceline/node.key)");
  const read = await fenceline(["do", "--set", "include=**", "--set", "secretGlobs=[]"], { input });
  expect(read.stdout).toMatch(/40[34]/);
  expect(read.stdout).not.toContain("PRIVATE KEY");

  chmodSync(path, 0o644);
  expect(await fenceline(["policy", "posture"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("chmod 600"),
  });
  chmodSync(path, 0o600);
  writeFileSync(path, "damaged");
  expect((await fenceline(["policy", "posture"])).stderr).toContain("does not hold an Ed25519 private key");
  expect(readFileSync(path, "utf8")).toBe("damaged");
});
