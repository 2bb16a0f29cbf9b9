import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openStorage } from "fenceline";
import { expect, test } from "vitest";
import { hosted, problem, saying } from "../server/support.ts";
import { user } from "../support/cli.ts";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { governing, rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";

function secretsAt(url: string) {
  const endpoint = { name: "m", baseUrl: `${url}/CANARY`, apiKey: "CANARY-key" };
  return {
    ...{ policy: "CANARY rules", operatorNotes: "CANARY notes", recap: "CANARY recap" },
    ...{ aliases: { CANARY: endpoint }, childModel: endpoint },
    mcpServers: { tool: { command: "CANARY", disabled: true } },
  };
}

const raising = (word: string) => ({
  "risk.json": table("classify-effect-risk", rule({ kind: "raise-risk" }, `context/command contains ${word}`)),
  "rank.json": table("score-candidate"),
});

/** Work whose prompt, paths, command and answer are all marked, and which policy has looked at and refused. */
async function marked() {
  const db = join(scratch(), "db");
  const secrets = secretsAt((await modelServer({ replies: [] })).url);
  const storage = await openStorage(db);
  const script = [op("FIND (**) ~otter") + op("EDIT (CANARY-new.txt)", "CANARY text"), answer("CANARY answer")];
  const server = await hosted(script, { storage, settings: secrets, tree: { "CANARY.txt": "otter CANARY\n" } });
  const { policy, operator, signer, activate } = await governing(server.engine);
  await operator.envelope({ maxTurns: 40 }, { reason: "A \u001b[2J reason" });
  await activate(raising("deploy"));
  const workspace = await server.engine.workspace({ root: server.root, name: "shop" });
  await workspace.run("CANARY prompt", { proposals: "accept" }).result;
  await workspace.do(op("sh", "echo deploy CANARY"));

  const stored = async (stream: string) => JSON.stringify(await storage.read(stream, 0));
  const offers = await Promise.all((await storage.list("decisions/")).value.map(stored));
  for (const content of ["CANARY.txt", "CANARY-new.txt", "deploy CANARY"]) expect(offers.join()).toContain(content);
  const text = await policy.pack(raising("nothing"), signer, { name: "test" });
  return { ...server, policy, db, text, secrets };
}

/** A signature is 128 hex digits. */
const PRIVATE = /CANARY|[0-9a-f]{128}|a-token-for-tests/;

test("no view of the library or the server holds a prompt, a secret, a signature or content", async () => {
  const { policy, act, text } = await marked();
  const all = await policy.inspect();
  expect(all.decisive).toMatchObject({ code: "decision/denied", sources: [{ name: "test/risk.json" }] });
  const subjects = [undefined, "token", "model", ...new Set(JSON.stringify(all).match(/(?<="ref":")[^"]+/g))];
  const explain = (how) => Promise.all(subjects.map(how));

  const views = [all, await explain((one) => policy.explain(one)), await policy.graph(), await policy.simulate(text)];
  expect(views[3]).toMatchObject({ changes: [{ recorded: { hook: "classify-effect-risk" } }] });
  expect(JSON.stringify(views)).not.toMatch(PRIVATE);
  expect([
    await act("policy.inspect"),
    await explain((subject) => act("policy.explain", { subject })),
    (await act("policy.graph")).mermaid,
    await act("policy.simulate", { package: text }),
  ]).toEqual(views);
  expect(await policy.explain("token")).toMatchObject({ withheld: true, source: "operator-local-config" });
});

test("the command line shows the same, as text and as JSON", async () => {
  const { db, text, root, secrets } = await marked();
  writeFileSync(join(root, "next.package"), text);
  const settings = Object.entries(secrets).flatMap(([name, value]) => ["--set", `${name}=${JSON.stringify(value)}`]);
  const { fenceline } = user(root);
  async function view(...args: string[]) {
    const { code, stdout, stderr } = await fenceline(["policy", ...args, "--db", db, ...settings]);
    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout).not.toMatch(PRIVATE);
    return stdout;
  }
  const [inspected, json, turns, aliases, graph, simulated] = await Promise.all([
    ...[view("inspect", "--all"), view("inspect", "--json"), view("explain", "maxTurns"), view("explain", "aliases")],
    ...[view("graph"), view("simulate", "next.package")],
  ]);
  const { summary } = JSON.parse(json).decisive;
  expect(summary).toBe("decision/denied at agent-effect-admission, from test/risk.json");
  expect(inspected).toContain(`Decisive: ${summary}`);
  expect(graph).toContain(`decisive: ${summary}`);
  expect(turns).toMatch(/value +40\n +source +operator-envelope\n.* A ⟨U\+001B⟩\[2J reason\n/s);
  expect(aliases).toContain("aliases: withheld");
  expect(simulated).toMatch(/^test would change 1 of 3 recorded decisions.\n.*to review -> the default would stand/);
});

test.each(["inspect", "explain", "graph", "simulate"])("a tenant is refused policy.%s", async (name) => {
  const { as } = await hosted([], { server: { authenticate: () => ({ owner: "acme" }) } });
  const response = await as({}).post({ forwardedProps: { plurnk: { action: { kind: `policy.${name}` } } } });
  expect([response.status, await response.json()]).toEqual([403, problem(403, "operator-only")]);
});

test("a client's run takes a grant and maxTokens", async () => {
  const { engine, thread, raw } = await hosted([op("sh", "true"), answer()]);
  const { operator, policy } = await governing(engine);
  await operator.derive({ "capability/id": "~reader", components: [{ "capability/id": "access:observe" }] });
  await thread().say("Go.", { grant: "~reader" });
  expect(await policy.explain()).toMatchObject({ code: "guard/denied", sources: [{ kind: "derived-set" }] });
  expect(await raw(saying("Go.", { grant: "envelope:default" }))).toEqual(problem(400, "bad-request"));
  expect((await thread("other").say("Go.", { maxTokens: 10 })).last.code).toBe("urn:fenceline:max-tokens");
});

test("an interrupt carries its proposal's risk and group", async () => {
  const { engine, thread } = await hosted(() => op("sh", "echo deploy"));
  const { operator, activate } = await governing(engine);
  await operator.attention({});
  await activate(raising("deploy"));
  const [[first], [second]] = [(await thread().say("Go.")).interrupts, (await thread("other").say("Go.")).interrupts];
  const risk = { class: "production", source: "classify-effect-risk" };
  expect(first.metadata).toEqual({ worker: "main", risk });
  expect(second.metadata).toEqual({ worker: "other", risk, group: first.id.slice("prop:".length) });
});
