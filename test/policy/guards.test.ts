import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { ProposalEvent } from "fenceline";
import { describe, expect, test } from "vitest";
import { AWKWARD } from "../adapters/mcp-support.ts";
import { answer, op, outcomes } from "../support/harness.ts";
import { newSigner, refusalOf, rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { budgetGuard, classGuard, derived, prefer, restrict, scripted, site, stage, twoEngines } from "./stage.ts";

const PROGRAM = op("READ (a.txt)") + op("EDIT (b.txt)", "b") + op("sh", "true");

test.each([
  ["capability-use", ["access:mutate"], [403, 201, 403]],
  ["capability-use", ["operation:READ", "runtime:sh"], [200, 403, 200]],
  ["command-execution", ["runtime:node"], [200, 201, 403]],
  ["command-execution", ["runtime:sh"], [200, 201, 200]],
  ["agent-effect-admission", [], [200, 403, 403]],
  ["agent-effect-admission", ["scheme:file"], [200, 201, 403]],
])("a guard at %s that lists %j gives a READ, an EDIT and a command %j", async (anchor, capabilities, statuses) => {
  const { operator, workspace } = await stage();
  await operator.guard(restrict(anchor, ...capabilities));
  const rows = (await workspace.do(PROGRAM)).slice(0, 3);
  expect(rows.map(({ status }) => status)).toEqual(statuses);
  for (const { problem } of rows.filter(({ status }) => status === 403))
    expect(problem).toMatchObject({ code: "guard/denied", boundary: anchor, source: "guard:only" });
});

test("a guard at package-activation lets tables in and keeps code out", async () => {
  const { operator, activate } = await stage();
  await operator.guard(restrict("package-activation", "backend:table"));
  await activate({ "a.json": table("choose-next-step", rule(prefer("stop"))) });
  const refused = await refusalOf(activate(scripted("choose-next-step", "return null")));
  expect(refused).toMatchObject({ code: "guard/denied", boundary: "package-activation" });
});

test.each([
  ["bytes", { bytes: 3 }, op("EDIT (b.txt)", "b") + op("EDIT (c.txt)", "too long")],
  ["files", { files: 1 }, op("EDIT (b.txt)", "b") + op("MOVE (a.txt) (c.txt)")],
  ["count", { count: 1 }, op("EDIT (b.txt)", "b") + op("sh", "touch c.txt")],
])("a budget guard on %s refuses the effect that passes it", async (axis, budget, program) => {
  const { operator, workspace, root } = await stage();
  await operator.guard(budgetGuard(budget));
  const rows = await workspace.do(program);
  expect(rows.flatMap(({ problem }) => problem ?? [])).toMatchObject([{ code: "limit/exceeded", axis }]);
  expect(["b.txt", "c.txt"].map((name) => existsSync(join(root, name)))).toEqual([true, false]);
});

describe("a person sees an effect under accept", () => {
  test.each([
    ["of a class guard", {}, true, ["EDIT", "sh"], "guard:care"],
    ["of a critical workspace", { impact: "critical" }, false, ["EDIT", "sh"], "impact"],
    ["of a critical executor", { impacts: { sh: "critical" } }, false, ["sh"], "impact"],
    ["of nothing less", { impacts: { sh: "production" } }, false, [], ""],
  ] as const)("because %s", async (_, settings, isGuarded, expected, source) => {
    const { operator, run, workspace } = await stage([PROGRAM, answer(), answer()], { settings });
    await workspace.allowances.allow("true");
    if (isGuarded) await operator.guard(classGuard);
    const asked: ProposalEvent[] = [];
    await run({ onProposal: (proposal) => asked.push(proposal) && proposal.accept() });
    expect(asked).toMatchObject(expected.map((op) => ({ op, risk: { class: "critical", source } })));
  });
});

describe("a host that policy wants seen", () => {
  const wary = (host: string) => ({
    "a.json": table("classify-effect-risk", rule({ kind: "raise-risk" }, `context/host eq "${host}"`)),
  });

  test("is not read for being on the list, by a run or a look", async () => {
    const { origin, host, seen, settings } = await site();
    const { activate, run, workspace } = await stage([op(`READ (${origin}/a)`)], {
      settings: { ...settings, webHosts: [host] },
    });
    await activate(wary(host));
    expect((await workspace.look(op(`READ (${origin}/a)`)))[0].status).toBe(400);
    expect([(await run()).status, seen]).toEqual([202, []]);
  });

  test("is not reached by a redirect", async () => {
    const [first, second] = [await site(), await site()];
    const { activate, one } = await stage([], { settings: first.settings });
    await activate(wary(second.host));
    expect((await one(`READ (${first.origin}/to/${second.origin}/a)`)).problem?.recovery).toContain("READ");
    expect([first.seen.length, second.seen]).toEqual([1, []]);
  });
});

describe("a guard from another engine", () => {
  test("holds for look, do and a fork at once, and goes when it is revoked", async () => {
    const { elsewhere, workspace } = await twoEngines();
    await elsewhere.guard(restrict("capability-use", "access:mutate"));
    const read = op("READ (a.txt)");
    expect(await refusalOf(workspace.look(read))).toMatchObject({ code: "guard/denied" });
    const fork = await workspace.fork();
    expect(outcomes([...(await workspace.do(read)), ...(await fork.do(read))])).toEqual(["READ 403", "READ 403"]);
    await elsewhere.revoke("guard:only");
    expect(outcomes(await fork.do(read))).toEqual(["READ 200"]);
  });

  test("keeps a server from being started, by a client, by a model or for a turn", async () => {
    const marker = join(scratch(), "started");
    const definition = { command: "sh", args: ["-c", 'touch "$0"; exec node "$1"', marker, ...AWKWARD.args] };
    const adding = op("mcp (add)", JSON.stringify({ alias: "theirs", definition }));
    const { elsewhere, workspace, run, rows } = await twoEngines((_, index) => (index === 0 ? adding : answer()), {
      settings: { sandbox: "off", warmMax: 0 },
    });
    const add = (alias: string) => workspace.manage("mcp", "add", { alias, definition });
    await add("earlier");
    rmSync(marker);
    await elsewhere.guard(restrict("command-execution", "runtime:mcp"));
    expect(await refusalOf(add("later"))).toMatchObject({ code: "guard/denied", boundary: "command-execution" });
    await run();
    expect((await rows("mcp"))[0].status).toBe(200);
    expect(existsSync(marker)).toBe(false);
  });
});

test("while policy stops all work, no server is started, not even the engine's own", async () => {
  const marker = join(scratch(), "started");
  const mcpServers = { own: { command: "touch", args: [marker] } };
  const [{ policy, operator, signer, workspace }, next] = [
    await stage([], { settings: { mcpServers } }),
    await newSigner(),
  ];
  await operator.envelope({ maxTurns: 5 });
  await operator.enrol(next.key);
  await policy.operator(next).revoke(signer.key);
  const stopped = { code: "activation/operator-binding-missing" };
  expect(await refusalOf(workspace.look(op("READ (a.txt)")))).toMatchObject(stopped);
  for (const verb of ["list", "enable"] as const)
    expect(await refusalOf(workspace.manage("mcp", verb, verb === "list" ? {} : { alias: "own" }))).toMatchObject(
      stopped,
    );
  expect(existsSync(marker)).toBe(false);
});

describe("a derived set", () => {
  test("holds a loop and its children to its components", async () => {
    const programs = { main: [op("WORK", "Go.") + op("WAIT")], "worker-1": [PROGRAM] };
    const { operator, run, workspace } = await stage(({ worker }) => programs[worker].shift() ?? answer());
    await operator.derive(derived("access:observe", "access:control"));
    expect((await run({ grant: "~set" })).status).toBe(200);
    const refused = (await workspace.log("worker-1")).filter(({ problem }) => problem?.source === "~set");
    expect(outcomes(refused).slice(-2)).toEqual(["EDIT 403", "sh 403"]);
  });

  test("stops a child when it is revoked", async () => {
    const { elsewhere, run, workspace, root } = await twoEngines(async ({ worker }) => {
      if (worker === "main") return op("WORK", "Go.") + op("WAIT");
      await elsewhere.revoke("~set");
      return op("EDIT (b.txt)", "b");
    });
    await elsewhere.derive(derived("access:mutate", "access:control"));
    expect((await run({ grant: "~set" })).problem?.code).toBe("policy/revoked");
    expect((await workspace.loops("worker-1"))[0].problem?.code).toBe("policy/revoked");
    expect(existsSync(join(root, "b.txt"))).toBe(false);
  });

  test.each([
    ["is unknown", { "capability/id": "~other" }, "identifier/invalid"],
    ["has expired", { restrictions: { "expires-at": "2020-01-01T00:00:00Z" } }, "policy/expired"],
    ["is for a room", { restrictions: { "room/ids": ["a"] } }, "guard/denied"],
    ["is for a schema", { restrictions: { "output/schema-refs": ["a"] } }, "guard/denied"],
    [
      "rests on no guard",
      { components: [{ "capability/id": "access:observe", "grant/ref": "guard:a" }] },
      "policy/revoked",
    ],
  ])("that %s lets no request be made", async (_, terms, code) => {
    const { operator, run, model } = await stage();
    await operator.derive({ ...derived("access:observe"), ...terms });
    expect([(await run({ grant: "~set" })).problem?.code, model.packets]).toEqual([code, []]);
  });
});
