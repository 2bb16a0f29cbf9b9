import { setTimeout as sleep } from "node:timers/promises";
import type { EnvelopeLimits } from "fenceline";
import { describe, expect, test } from "vitest";
import { AXES } from "../../src/core/settings/limits.ts";
import { answer, op, outcomes } from "../support/harness.ts";
import { rule, table } from "../support/policy.ts";
import { later, restrict, type Script, stage, twoEngines } from "./stage.ts";

const dollars = (amount: number) =>
  ({ kind: "charged", amount: { amount: amount.toFixed(6), currency: "USD" }, source: "test" }) as const;

/** A model that never finishes, and costs a dollar and 100,000 tokens a turn. */
const endless = (_, index: number) => ({
  text: op(`READ (a.txt) <1,${index + 1}>`),
  usage: { totalTokens: 100_000 },
  cost: dollars(1),
});

/** Each worker runs its programs in order, and then waits for its children and answers. */
function team(programs: Record<string, string[]>): Script {
  return ({ worker = "", user }) => programs[worker]?.shift() ?? (user.includes("is working") ? op("WAIT") : answer());
}

const blamed = (axis: string) => ({
  code: "limit/exceeded",
  axis,
  source: expect.stringMatching(/^operator-envelope:/),
});

describe("an envelope", () => {
  test("has a test here for each of its axes", () => {
    const budgets = ["maxTurns", "maxCostUsd", "maxTokens", "loopTimeoutMs"];
    const others = ["maxChildren", "maxDepth", "maxCommands", "maxFileBytes", "maxGuardsPerAnchor"];
    expect(AXES.toSorted()).toEqual([...budgets, ...others].sort());
  });

  const LIMITS: [string, EnvelopeLimits][] = [
    ["maxTurns", { maxTurns: 3 }],
    ["maxTokens", { maxTokens: 300_100 }],
    ["maxCostUsd", { maxCostUsd: 3.5 }],
  ];

  test.each(LIMITS)(
    "keeps %s before the request that would pass it, whatever the run asks for",
    async (axis, limits) => {
      const { operator, run, model } = await stage(endless);
      await operator.envelope(limits);
      expect((await run({ maxTurns: 99, maxTokens: 1e9, maxCostUsd: 99 })).problem).toMatchObject(blamed(axis));
      expect(model.packets).toHaveLength(3);
    },
  );

  test.each([...LIMITS, ["loopTimeoutMs", { loopTimeoutMs: 1 }]])(
    "from another engine keeps %s mid-run",
    async (axis, limits) => {
      const { elsewhere, run, model } = await twoEngines(async (packet, index) => {
        if (index === 2) await elsewhere.envelope(limits);
        return endless(packet, index);
      });
      expect((await run({ maxTurns: 9 })).problem).toMatchObject(blamed(axis));
      expect(model.packets).toHaveLength(3);
    },
  );

  test("holds for a request that was parked when it came", async () => {
    const failure = {
      kind: "transient",
      problem: { type: "down", title: "Down", status: 503, detail: "Down." },
    } as const;
    const { operator, run, model, workspace } = await stage([endless, { failure }, endless], {
      settings: { providerRecoveryMs: 0 },
    });
    expect((await run()).status).toBe(202);
    await operator.envelope({ maxTurns: 1 });
    expect((await workspace.resume().result).problem).toMatchObject(blamed("maxTurns"));
    expect(model.packets).toHaveLength(2);
  });

  test("cuts a request short at loopTimeoutMs", async () => {
    const { operator, run } = await stage(() => new Promise(() => {}));
    await operator.envelope({ loopTimeoutMs: 100 });
    expect((await run()).problem).toMatchObject(blamed("loopTimeoutMs"));
  });

  test.each([
    ["maxCostUsd", { maxCostUsd: 2 }, ({ costUsd }) => Number(costUsd) / 2],
    ["maxTokens", { maxTokens: 30_000 }, ({ totalTokens }) => totalTokens / 30_000],
  ])("keeps %s when children side by side each write all that they may", async (axis, limits, shareOf) => {
    const setup = await stage(team({ main: [op("WORK", "Go.").repeat(5) + op("WAIT")] }));
    const { generate } = setup.model;
    setup.model.prices = async () => ({ input: 0, output: 100 });
    setup.model.generate = async (request) => {
      const { outcome, accounting } = await generate(request);
      const outputTokens = request.packet.tail.includes("You are worker://main")
        ? 10
        : (request.maxOutputTokens ?? 1e6);
      await sleep(10);
      const usage = { inputTokens: 0, outputTokens, totalTokens: outputTokens };
      return { outcome, accounting: { ...accounting, usage, cost: dollars(outputTokens / 1e4) } };
    };
    await setup.operator.envelope(limits);
    const { usage } = await setup.run();
    expect(shareOf(usage)).toBeGreaterThan(0.5);
    expect(shareOf(usage)).toBeLessThanOrEqual(1);
    const children = await Promise.all([1, 2, 3, 4, 5].map((number) => setup.workspace.loops(`worker-${number}`)));
    expect(children.map(([{ problem }]) => problem)).toContainEqual(expect.objectContaining(blamed(axis)));
  });

  test("makes a child wait for a budget that another only holds", async () => {
    const script = team({ main: [op("WORK", "Go.").repeat(3) + op("WAIT")] });
    const { operator, run, workspace } = await stage(
      async (packet, index) => ({ text: await script(packet, index), cost: dollars(0.001) }),
      { provider: { prices: async () => ({ input: 0, output: 100 }) } },
    );
    await operator.envelope({ maxCostUsd: 0.5 });
    expect((await run()).status).toBe(200);
    for (const name of ["worker-1", "worker-2", "worker-3"]) expect((await workspace.loops(name))[0].status).toBe(200);
  });

  test("keeps maxChildren and maxDepth, for FORK as for WORK", async () => {
    const { operator, run, rows } = await stage(
      team({ main: [op("WORK", "Go.") + op("FORK", "Go.") + op("WAIT")], "worker-1": [op("FORK", "Go.")] }),
    );
    await operator.envelope({ maxChildren: 1, maxDepth: 1 });
    await run();
    expect((await rows("FORK")).map(({ problem }) => problem)).toMatchObject([blamed("maxChildren")]);
    expect((await rows("FORK", "worker-1")).map(({ problem }) => problem)).toMatchObject([blamed("maxDepth")]);
  });

  test("that comes during a request keeps maxCommands and maxFileBytes for its response", async () => {
    const respond = async () => {
      await elsewhere.envelope({ maxCommands: 1, maxFileBytes: 1 });
      return op("READ (a.txt)") + op("EDIT (b.txt)", "b");
    };
    const { elsewhere, run, workspace } = await twoEngines([respond, answer()]);
    await run();
    const refused = (await workspace.log()).filter(({ problem }) => problem);
    expect(outcomes(refused)).toEqual(["READ 413", "error 429"]);
    expect(refused[1].problem).toMatchObject(blamed("maxCommands"));
  });

  test("keeps maxGuardsPerAnchor, and a guard can still be replaced", async () => {
    const { operator } = await stage();
    await operator.envelope({ maxGuardsPerAnchor: 1 });
    await operator.guard(restrict("capability-use"));
    await operator.guard(restrict("capability-use", "access:observe"));
    await expect(operator.guard({ ...restrict("capability-use"), "guard/name": "more" })).rejects.toThrow("At most 1");
  });

  test("binds only its scope, stops when it expires, and yields to a lower setting", async () => {
    const { operator, run, model } = await stage(endless, { settings: { maxTurns: 2 } });
    await operator.envelope({ maxTurns: 1 }, { name: "children", operations: ["child"] });
    await operator.envelope({ maxTurns: 1 }, { name: "labs", classes: ["research"] });
    await operator.envelope({ maxTurns: 9 });
    await operator.envelope({ maxTurns: 1 }, { name: "brief", expiresAt: Date.now() + 60_000 });
    later(60_001);
    expect((await run()).problem?.code).toBeUndefined();
    expect(model.packets).toHaveLength(2);
  });
});

describe("no feature gets round a limit:", () => {
  test("a workspace's own settings, its class among them", async () => {
    const { operator, engine, activate } = await stage(endless, { settings: { impact: "test" } });
    await operator.envelope({ maxTurns: 1 }, { classes: ["test"] });
    await activate({ "policy.json": JSON.stringify({ envelope: { maxCommands: 0 } }) }, { class: "test" });
    const workspace = await engine.workspace({ settings: { impact: "critical", maxCommands: 99 } });
    expect((await workspace.run("Go.", { maxTurns: 3 }).result).problem).toMatchObject(blamed("maxTurns"));
    expect((await workspace.log()).find(({ op }) => op === "error")?.problem).toMatchObject({ source: "package:test" });
  });

  test("a fork of the conversation", async () => {
    const { operator, workspace } = await stage(endless);
    const fork = await workspace.fork();
    await operator.envelope({ maxTurns: 1 });
    expect((await fork.run("Go.", { maxTurns: 3 }).result).problem).toMatchObject(blamed("maxTurns"));
  });

  test("a prompt that becomes a loop of its own", async () => {
    let second: Promise<unknown> | undefined;
    const { operator, workspace, run } = await stage(async (packet, index) => {
      if (index === 0) {
        const steering = workspace.run("And this.");
        second = steering.result;
        await steering.started;
      }
      return endless(packet, index);
    });
    await operator.envelope({ maxTurns: 1 });
    await run();
    await second;
    expect((await workspace.loops()).map(({ problem }) => problem)).toMatchObject([
      blamed("maxTurns"),
      blamed("maxTurns"),
    ]);
  });

  test("a message that sets an earlier loop's children going", async () => {
    const again = ["worker-1", "worker-2"].map((name) => op(`SEND (worker://${name})`, "Again.")).join("");
    const main = [op("WORK", "Go.").repeat(2) + op("WAIT")];
    const { operator, run, rows } = await stage(team({ main }));
    await run();
    await operator.envelope({ maxChildren: 1 });
    main.push(again);
    await run();
    const sent = (await rows("SEND")).filter(({ origin }) => !origin);
    expect(sent).toMatchObject([{ status: 200 }, { problem: blamed("maxChildren") }]);
  });

  test("a message from a sibling that has the same limits", async () => {
    const programs = {
      main: [op("WORK", "Go.").repeat(2) + op("WAIT")],
      "worker-2": [op("SEND (worker://worker-1)", "Again.")],
    };
    const script = team(programs);
    const { activate, run, workspace } = await stage(async (packet, index) => {
      if (packet.worker === "worker-1" && packet.user.includes("Again.")) return endless(packet, index);
      while (packet.worker === "worker-2" && !(await workspace.loops("worker-1"))[0].status) await sleep(5);
      return { text: await script(packet, index), cost: dollars(0.01) };
    });
    await activate({
      "a.json": table(
        "shape-fanout",
        rule({ kind: "narrow", limits: { "max-cost-usd": 1 } }, "context/operation eq WORK"),
      ),
    });
    await run({ maxTurns: 9 });
    expect((await workspace.loops("worker-1"))[1].problem).toMatchObject({
      axis: "maxCostUsd",
      source: "shape-fanout",
    });
  });

  test("a BARE in a client's program", async () => {
    const { operator, one, model } = await stage();
    await operator.envelope({ maxTokens: 10 });
    expect((await one("BARE", "Hello.").catch((error) => error))?.problem).toMatchObject(blamed("maxTokens"));
    expect(model.packets).toEqual([]);
  });
});
