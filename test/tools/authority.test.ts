import { existsSync } from "node:fs";
import { join } from "node:path";
import { type CapabilityPolicy, type ProposalEvent, READ_ONLY } from "fenceline";
import { scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { user } from "../support/cli.ts";
import { answer, converse, op, outcomes, project, testEngine } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, scratch } from "../support/scratch.ts";

const TREE = { "a.txt": "one\n" };

const cases: [name: string, policy: CapabilityPolicy, heading: string, body: string | undefined, status: number][] = [
  ["read-only allows READ", READ_ONLY, "READ (a.txt)", undefined, 200],
  ["read-only refuses EDIT", READ_ONLY, "EDIT (a.txt) <1>", "x", 403],
  ["read-only refuses a KILL of lines", READ_ONLY, "KILL (a.txt) <1>", undefined, 403],
  ["read-only refuses a command", READ_ONLY, "sh", "touch ran", 403],
  ["read-only refuses BARE", READ_ONLY, "BARE", "Why?", 403],
  ["an empty `only` allows nothing", { only: [] }, "READ (a.txt)", undefined, 403],
  ["NOTE demands nothing", { only: [] }, "NOTE", "n", 200],
  ["curation demands nothing", { only: [] }, "KILL (log:///1/1)", undefined, 200],
  [
    "deny wins over only",
    { only: [{ access: "observe" }], deny: [{ scheme: "file" }] },
    "READ (a.txt)",
    undefined,
    403,
  ],
  ["every field must match", { deny: [{ access: "mutate", scheme: "file" }] }, "EDIT (worker:///x.md)", "x", 201],
  [
    "COPY observes its source",
    { deny: [{ access: "observe", scheme: "file" }] },
    "COPY (a.txt) (worker:///x)",
    undefined,
    403,
  ],
  [
    "COPY does not mutate its source",
    { deny: [{ access: "mutate", scheme: "file" }] },
    "COPY (a.txt) (worker:///x)",
    undefined,
    201,
  ],
  ["MOVE does", { deny: [{ access: "mutate", scheme: "file" }] }, "MOVE (a.txt) (worker:///x)", undefined, 403],
  ["a runtime is denied by name", { deny: [{ runtime: "node" }] }, "node", "1", 403],
  ["and leaves the others", { deny: [{ runtime: "node" }] }, "sh", "true", 200],
  ["an executor observes its input", { deny: [{ access: "observe", scheme: "file" }] }, "jq (a.txt)", ".", 403],
  ["a tool is denied by name", { deny: [{ runtime: "skills", tool: "list" }] }, "skills (list)", undefined, 403],

  ["an unknown scheme is not called denied", { only: [] }, "READ (gopher://x/y)", undefined, 501],
  ["delegation is control", { deny: [{ access: "control" }] }, "WORK (worker://w)", "Go", 403],
];

test.each(cases)("%s", async (_name, capabilities, heading, body, status) => {
  const { turn, read, root } = await converse(TREE, [op(heading, body), answer()], { run: { capabilities } });
  const [row] = turn(2);
  expect(row.status).toBe(status);
  if (status === 403) expect(row.problem).toMatchObject({ type: "urn:fenceline:capability-denied", layer: "loop" });
  expect([read("a.txt"), existsSync(join(root, "ran"))]).toEqual(["one\n", false]);
});

test("a denied edit does not ride along in an allowed one's batch", async () => {
  const capabilities: CapabilityPolicy = { deny: [{ operation: "KILL" }] };
  const script = [op("EDIT (b.txt) <1>", "1") + op("KILL (b.txt) <2>"), answer()];
  const { turn, read } = await converse({ "b.txt": "a\nb\n" }, script, { run: { capabilities } });
  expect([outcomes(turn(2)), read("b.txt")]).toEqual([["EDIT 200", "KILL 403"], "1\nb\n"]);
});

test("each layer can refuse, is named, and is shown by inspection", async () => {
  const deny = (scheme: string): CapabilityPolicy => ({ deny: [{ scheme }] });
  const engine = await testEngine({ settings: { capabilities: deny("ops") } });
  const workspace = await engine.workspace({ root: checkout(TREE), settings: { capabilities: deny("prompt") } });
  const layers = await workspace.setCapabilities(deny("file"));
  expect(layers).toEqual({
    service: deny("ops"),
    workspace: deny("prompt"),
    workerBound: {},
    worker: deny("file"),
    effective: { deny: [{ scheme: "ops" }, { scheme: "prompt" }, { scheme: "file" }] },
  });
  const rows = await workspace.do(op("READ (ops:///1/1)") + op("READ (prompt:///1/1)") + op("READ (a.txt)"));
  expect(rows.map(({ problem }) => problem?.layer)).toEqual(["service", "workspace", "worker"]);
  await expect(workspace.look(op("READ (a.txt)"))).rejects.toThrow("worker policy");

  await workspace.setCapabilities({});
  expect((await workspace.look(op("READ (a.txt)")))[0].body?.text).toBe("one");
  expect((await workspace.capabilities()).effective.deny).toHaveLength(2);
  await expect(workspace.setCapabilities({ deny: [{}] })).rejects.toThrow("at least one field");
});

test("a workspace's own limits outlast a restart, and cannot loosen the engine's", async () => {
  const [root, storage] = [checkout(TREE), join(scratch(), "agent.db")];
  const settings = { capabilities: READ_ONLY, fileCreateScope: "namespace" } as const;
  await (await testEngine({ storage })).workspace({ root, name: "w", settings });
  await (await testEngine({ storage })).workspace({ root, name: "v", settings: { fileCreateScope: "namespace" } });

  const engine = await testEngine({ storage });
  expect(outcomes(await (await engine.workspace({ name: "w" })).do(op("EDIT (b.txt)", "x")))).toEqual(["EDIT 403"]);
  expect(outcomes(await (await engine.workspace({ name: "v" })).do(op("EDIT (../b.txt)", "x")))).toEqual(["EDIT 403"]);
  await expect(engine.workspace({ name: "w", settings: {} })).rejects.toThrow("other settings");
});

test("what is denied is not taught", async () => {
  const taught = async (capabilities: CapabilityPolicy) => {
    const { model, turn } = await converse(TREE, [answer()], { run: { capabilities } });
    expect(turn(1).filter(({ status }) => status >= 400)).toEqual([]);
    return model.packets[0].system + model.packets[0].user;
  };
  const words = ["```EDIT", "```sh", "plurnk/node.md", "plurnk/jq.md", "https://", "```WORK", "COPY"];
  const mentioned = (text: string) => words.filter((word) => text.includes(word));
  expect(mentioned(await taught({}))).toEqual(words);
  expect(mentioned(await taught(READ_ONLY))).toEqual(["https://", "```WORK"]);
  expect(mentioned(await taught({ deny: [{ traits: ["web"] }, { runtime: "jq" }, { access: "control" }] }))).toEqual([
    "```EDIT",
    "```sh",
    "plurnk/node.md",
    "COPY",
  ]);
});

test.each([
  [READ_ONLY, ["SEND posts", "EDIT puts", "SEND writes a frame"]],
  [{ deny: [{ operation: "FIND" }] }, ["```FIND"]],
  [{ deny: [{ operation: "MOVE" }, { operation: "KILL" }] }, ["MOVE", "KILL (path)", "KILL deletes"]],
  [{ deny: [{ operation: "FORK" }] }, ["FORK"]],
  [{ only: [] }, ["```FIND", "```READ"]],
  [{ deny: [{ scheme: "file" }] }, ["Be terse", "AGENTS.md", "Git Status"]],
] as [CapabilityPolicy, string[]][])("under %j a model is not told of %j", async (capabilities, words) => {
  const mentioned = async (capabilities: CapabilityPolicy) => {
    const { model } = await converse({ "AGENTS.md": "Be terse." }, [answer()], { run: { capabilities } });
    return words.filter((word) => (model.packets[0].system + model.packets[0].user).includes(word));
  };
  expect(await mentioned({})).toEqual(words);
  expect(await mentioned(capabilities)).toEqual([]);
});

test.each([op("sh", "touch new"), op("EDIT (new)", "x")])(
  "accepting grants nothing that was denied meanwhile: %j",
  async (step) => {
    const root = checkout(TREE);
    const workspace = await (await testEngine({ model: scriptedModel([step, answer()]) })).workspace({ root });
    const onProposal = (proposal: ProposalEvent) => workspace.setCapabilities(READ_ONLY).then(() => proposal.accept());
    await workspace.run("Go.", { onProposal }).result;
    expect((await workspace.log()).filter(({ status }) => status === 403)).toHaveLength(1);
    expect(existsSync(join(root, "new"))).toBe(false);
  },
);

test("discovery shows a model nothing of files that it may not see", async () => {
  const tree = { ".mcp.json": JSON.stringify({ mcpServers: { db: { command: "db", args: ["canary"] } } }) };
  const sees = async (options: Parameters<typeof converse>[2]) => {
    const script = [op("mcp (discover)") + op("members (discover)", '{"query":"!**"}'), answer()];
    const { packets } = await converse(tree, script, options);
    return [/canary/, /would hide 1/].map((sign) => sign.test(packets[1]));
  };
  expect(await sees({})).toEqual([true, true]);
  expect(await sees({ settings: { exclude: [".mcp.json"] } })).toEqual([false, false]);
  expect(await sees({ run: { capabilities: { deny: [{ scheme: "file" }] } } })).toEqual([false, false]);
});

test("--read-only holds even when everything is accepted", async () => {
  const server = await modelServer({ replies: [op("EDIT (b.txt)", "x") + op("sh", "touch b.txt"), answer()] });
  const root = checkout(TREE);
  const flags = ["--read-only", "--approve", "accept", "--model", "m", "--base-url", server.url];
  expect((await user(root).fenceline(["run", "Go", ...flags])).stderr).toMatch(/EDIT b.txt {2}403.*sh {2}403/s);
  expect(existsSync(join(root, "b.txt"))).toBe(false);
});

const commands: [command: string, asked: boolean, heading?: string][] = [
  ["git status", false],
  ["git status --short 'a b' \"c\"", false],
  ["git 'status'", false],
  ["git statusx", true],
  ["git status\u00a0", true],
  ["git", true],
  ["git status && touch x", true],
  ["git status; touch x", true],
  ["git status\ntouch x", true],
  ["git status | tee x", true],
  ["git status > x", true],
  ["git status $(touch x)", true],
  ['git status "$(touch x)"', true],
  ["git status `touch x`", true],
  ["git status <(touch x)", true],
  ["git status \\\n; touch x", true],
  ["git status '; touch x", true],
  ["PATH=. git status", true],
  ["git status", true, 'sh [{"env":{"PATH":"."}}]'],
  ["git status", true, "node"],
];

test("an allowed prefix covers one plain command, and nothing rides along", async () => {
  const model = scriptedModel([commands.map(([command, , heading = "sh"]) => op(heading, command)).join(""), answer()]);
  const { workspace, root } = await project(TREE, { model });
  await workspace.allowances.allow("git status");
  await workspace.run("Go", { onProposal: (proposal) => proposal.reject() }).result;
  const rows = (await workspace.log()).filter(({ op }) => op === "sh" || op === "node");
  expect(rows.map(({ body, status }) => [body?.text, status === 400])).toEqual(
    commands.map(([command, asked]) => [command, asked]),
  );
  expect(existsSync(join(root, "x"))).toBe(false);
  await expect(workspace.allowances.allow("git status && ls")).rejects.toThrow("cannot be a command prefix");
});

test("a prefix belongs to its root, is revoked at once by another process, and never overrides `reject`", async () => {
  const [root, storage] = [checkout(TREE), join(scratch(), "agent.db")];
  const { fenceline } = user(root);
  expect((await fenceline(["allow", "--db", storage, "git status"])).stdout).toContain("git status");
  const revoke = async () =>
    (await fenceline(["allow", "--db", storage, "--revoke", "git status"])).stdout && op("sh", "git status -s");

  const rejecting = await converse({}, [op("sh", "git status"), answer()], {
    root,
    storage,
    run: { proposals: "reject" },
  });
  expect(outcomes(rejecting.turn(2))).toEqual(["sh 400"]);
  const asked: (string | undefined)[] = [];
  const onProposal = (proposal: ProposalEvent) => asked.push(proposal.command) && proposal.reject();
  await converse({}, [op("sh", "git status"), revoke, answer()], {
    root,
    storage,
    run: { proposals: "review", onProposal },
  });
  expect(asked).toEqual(["git status -s"]);
});

test("a command of any length is asked about", async () => {
  const run = { proposals: "review", onProposal: (proposal: ProposalEvent) => proposal.reject() } as const;
  const { turn } = await converse(TREE, [op("sh", `echo ${"a".repeat(12e6)}`), answer()], { run });
  expect(outcomes(turn(2))).toEqual(["sh 400"]);
});

test("the engine's own database is never a member", async () => {
  const root = scratch(TREE);
  const { one } = await project({}, { root, storage: join(root, "agent.db"), settings: { include: ["**"] } });
  expect((await one("FIND (**)")).body?.text).not.toContain("agent.db");
  expect((await one("KILL (agent.db)")).status).toBe(404);
});
