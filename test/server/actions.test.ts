import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { eventually, gate, hosted, problem } from "./support.ts";

const VERBS = ["list", "discover", "add", "enable", "disable", "remove"];
const containing = (fields) => expect.arrayContaining([expect.objectContaining(fields)]);
const body = (text) => ({ rows: containing({ body: expect.objectContaining({ text }) }) });

test("every action that discover lists works, on input that its schema accepts", async () => {
  const tree = {
    "a.txt": "one\n",
    "odd (1).txt": "odd\n",
    "tools/ship/SKILL.md": "---\nname: ship\ndescription: Ships it\n---\n",
  };
  const small = { name: "tiny", baseUrl: (await modelServer({ replies: [] })).url, apiKey: "k3y" };
  const { act, thread, root } = await hosted(() => answer(), { tree, settings: { aliases: { small } } });
  const { actions, props } = await act("discover");
  expect(new Validator(props).validate({ workspace: "w", policy: { proposals: "reject" }, maxTurns: 2 }).valid).toBe(
    true,
  );

  const tried = new Set(["discover"]);
  let workspace = "w";
  async function check(kind: string, input: object, expected: object) {
    const schema = new Validator(actions[kind].input);
    const stray = { ...input, stray: 1 };
    expect([kind, schema.validate(input).valid, schema.validate(stray).valid]).toEqual([kind, true, false]);
    expect(await act(kind, stray, { workspace })).toEqual(problem(400, "bad-request"));
    expect(await act(kind, input, { workspace }), kind).toMatchObject(expected);
    tried.add(kind);
  }

  await check("ping", {}, {});
  await check("policy.inspect", {}, { "operator-policy": "absent" });
  await check("policy.explain", { subject: "maxTurns" }, { source: "distribution-default" });
  await check("policy.graph", {}, { mermaid: expect.stringMatching(/^flowchart/) });
  await check("policy.simulate", { package: "none" }, problem(400, "identifier-invalid"));
  await check("providers.list", {}, { aliases: [{ alias: "small", model: "tiny" }] });
  expect(JSON.stringify(await act("providers.list"))).not.toMatch(/k3y|127/);
  await check(
    "models.list",
    { provider: "anthropic", limit: 1 },
    { items: [{ provider: "anthropic" }], nextOffset: 1 },
  );
  await check("workspace.create", { name: "w", settings: { maxCommands: 5 } }, { name: "w", root });
  await check("workspace.create", { name: "w" }, problem(409, "name-taken"));
  await check("workspace.rename", { name: "shop" }, { name: "shop" });
  workspace = "shop";
  await check("workspace.list", {}, { workspaces: [{ name: "shop", labels: { createdBy: "server" } }] });
  await check("workspace.attach", { rebind: true }, { name: "shop", unfinished: [] });

  await check("loop.inject", { prompt: "First.", id: "p1" }, { loop: 1 });
  expect((await thread("main", { workspace }).run()).result).toBe("done");
  await check("loop.inject", { prompt: "First.", id: "p1" }, { loop: 1 });
  await thread("main", { workspace }).say("Second.");
  await check("loop.cancel", {}, { cancelled: false });
  await check("flow.run", { flow: "none", input: "Go." }, problem(400, "identifier-invalid"));
  await check("room.run", { room: "none", input: "Go." }, problem(400, "identifier-invalid"));
  await check("undertaking.list", {}, { undertakings: [] });
  for (const verb of ["read", "resume", "cancel"])
    await check(`undertaking.${verb}`, { id: "x" }, problem(404, "not-found"));
  await check("passage.read", { id: "x", key: "a#1" }, problem(404, "not-found"));
  await check("run.fork", { name: "other", after: "1/2" }, { threadId: "other" });
  await thread("other", { workspace }).say("Third.");
  await check("workspace.workers", {}, { workers: [{ name: "main" }, { name: "other" }] });
  await check("workspace.prompts", {}, { prompts: ["Third.", "First.", "Second."] });
  await check(
    "log.read",
    { worker: "other", after: "log:///1/1/1/NOTE", limit: 1 },
    { rows: [{ op: "COPY" }], next: "log:///1/1/2/COPY" },
  );
  await check("log.read", { after: "log:///9/9/9/NOTE" }, problem(404, "no-such-row"));
  await check("worker.status", { fromLoop: 1 }, { state: "idle", loops: [{ status: 200 }, { status: 200 }] });
  await check("turn.list", { worker: "other" }, { turns: [{ loop: 2 }] });
  await check("turn.read", { turn: "1/2" }, { responses: [{ text: answer() }] });
  await check("proposal.read", { id: "prop:gone" }, problem(404, "no-such-proposal"));

  await check("entry.read", { target: "odd (1).txt" }, body("odd"));
  await check("op.look", { text: op("READ (a.txt)") }, body("one"));
  await check("op.look", { text: op("KILL (a.txt)") }, problem(400, "not-a-read"));
  await check(
    "op.parse",
    { text: op("EDIT (a.txt) <1>", "two") },
    { rows: [{ op: "EDIT", status: 200, origin: "client" }] },
  );
  await check("op.exec", { command: "cat <<'END'\n```\n```KILL (a.txt)\nEND" }, body("```\n```KILL (a.txt)"));
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("two\n");

  await check("worker.model.set", { selector: "small" }, { model: "small" });
  await check("worker.model.set", { selector: "nobody/model" }, problem(400, "unknown-provider"));
  await check("worker.child.set", { selector: "small" }, { childModel: "small" });
  await check("worker.effort.set", { effort: "high" }, { effort: "high" });
  await check("worker.model.set", { selector: null }, { model: null });
  await check("worker.model.get", {}, { model: null, childModel: "small" });
  await check("worker.effort.get", {}, { effort: "high" });
  const policy = { deny: [{ operation: "MOVE" }] };
  await check("worker.capabilities.set", { policy }, { worker: policy, effective: policy });
  await check("worker.capabilities.get", { worker: "other" }, { effective: {} });

  const { families } = await act("worker.families", {}, { workspace });
  await check("worker.families", {}, { families: containing({ name: "members" }) });
  for (const [family, alias, definition, discovery] of [
    ["members", "notes", { glob: "notes/**" }, { query: "notes/n.md" }],
    ["skills", "ship", { name: "ship", source: "tools/ship" }, { source: "tools" }],
  ]) {
    const schema = families.find(({ name }) => name === family).definition;
    expect([definition, {}].map((given) => new Validator(schema).validate(given).valid)).toEqual([true, false]);
    await check(`worker.${family}.discover`, discovery, [{ alias }]);
    await check(`worker.${family}.add`, { alias, definition }, { state: "active" });
    await check(`worker.${family}.disable`, { alias }, { state: "disabled" });
    await check(`worker.${family}.enable`, { alias }, { state: "active" });
    await check(`worker.${family}.list`, {}, [{ alias, origin: "client" }]);
    await check(`worker.${family}.remove`, { alias }, { state: "removed" });
  }
  for (const family of ["agents", "mcp"]) {
    const isHere = families.some(({ name }) => name === family);
    const outcome = (expected) => (isHere ? expected : problem(404, "unknown-action"));
    await check(`worker.${family}.list`, {}, outcome([]));
    await check(`worker.${family}.discover`, {}, outcome([]));
    await check(`worker.${family}.add`, { alias: "x", definition: {} }, outcome({ status: 400 }));
    for (const verb of VERBS.slice(3))
      await check(`worker.${family}.${verb}`, { alias: "x" }, outcome(problem(404, "not-found")));
  }
  expect([...tried].sort()).toEqual(Object.keys(actions).sort());
});

test("models chosen by a run or an action serve the thread, and cannot change under a loop", async () => {
  const held = gate();
  const provider = await modelServer({
    replies: ({ json, user }) => {
      if (json.model === "child") return "Aside.";
      return user.includes("Aside.") ? held.opened.then(() => answer(json.model)) : op("BARE", "Say something.");
    },
  });
  const alias = (name) => [name, { name, baseUrl: provider.url, contextWindow: 100_000 }];
  const { act, thread } = await hosted([], {
    settings: { aliases: Object.fromEntries(["big", "other", "child"].map(alias)) },
  });
  const { say } = thread();
  const running = say("Go.", { selector: "big", childSelector: "child" });
  await eventually(() => expect(provider.requests).toHaveLength(3));
  expect(await act("worker.model.set", { selector: "other" })).toEqual(problem(409, "busy"));
  expect(await act("worker.effort.set", { effort: "low" })).toEqual(problem(409, "busy"));
  held.open();
  expect((await running).result).toBe("big");
  await act("worker.model.set", { selector: "other" });
  expect((await say("Again.")).result).toBe("other");
});

test("hanging up on a command stops it, so that the next can run", async () => {
  const { act, post, root } = await hosted();
  writeFileSync(join(root, "began"), "");
  const action = { kind: "op.exec", command: "echo yes > began; sleep 60" };
  const response = await post({ forwardedProps: { plurnk: { action } } });
  await eventually(() => expect(readFileSync(join(root, "began"), "utf8")).toBe("yes\n"));
  await response.body.cancel();
  expect(await act("op.exec", { command: "echo next" })).toEqual(body("next"));
});
