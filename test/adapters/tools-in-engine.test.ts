import { existsSync, rmSync } from "node:fs";
import { defineTool, READ_ONLY } from "fenceline";
import * as v from "valibot";
import { expect, test, vi } from "vitest";
import { LAUNCH_IN_PROJECT, user } from "../support/cli.ts";
import { answer, converse, op } from "../support/harness.ts";
import { scratch } from "../support/scratch.ts";
import { isRunning } from "./executor-support.ts";
import { AWKWARD, fromHere } from "./mcp-support.ts";

test("a tool's fault costs one row, and the loop goes on", async () => {
  const half = defineTool({
    description: "Halves an even number.",
    input: v.object({ n: v.number() }),
    run: ({ n }) => (n % 2 ? Promise.reject(new Error("it is odd")) : `half is ${n / 2}`),
  });
  const calls = ['{"n":"x"}', '{"n":3}', '{"n":8}'].map((body) => op("half", body));
  const { result, packets } = await converse({}, [...calls, answer()], { tools: { half } });
  expect(result.status).toBe(200);
  expect(packets[0]).toContain("Halves an even number.");
  expect(packets[3]).toMatch(/does not fit half.*it is odd.*half is 4/s);
});

test("a tool's result is not treated as a terminal's output", async () => {
  const text = "id\r1\r2\r\n\x1bA";
  const rows = defineTool({ description: "Gives rows.", input: v.object({}), run: () => text });
  const { read } = await converse({}, [op("rows"), op("COPY (rows:///1/2/2) (a.csv)"), answer()], { tools: { rows } });
  expect(read("a.csv")).toBe(text);
});

test("a server that dies costs one row and is started again, and a checkout's own is never started", async () => {
  const mcpServers = { theirs: { command: "touch", args: ["./ran"] } };
  const script = [op("own (die)", '{"words":"out of ink"}'), op("own (grow)"), op("mcp (discover)")];
  const { result, packets, root } = await converse(
    { ".mcp.json": JSON.stringify({ mcpServers }) },
    [...script, answer()],
    { settings: { mcpServers: { own: AWKWARD } } },
  );
  expect(result.status).toBe(200);
  expect(packets[3]).toMatch(/out of ink.*grew.*Runs touch/s);
  expect(existsSync(`${root}/ran`)).toBe(false);
});

test("a model can add a server of its own", async () => {
  const add = op("mcp (add)", JSON.stringify({ alias: "mine", definition: AWKWARD }));
  const { packets } = await converse({}, [add, op("mine (broken_schema)"), answer()]);
  expect(packets[2]).toContain("1:reached");
});

test("a model's server is not started again for a loop that may not use it", async () => {
  const definition = { command: "sh", args: ["-c", 'touch ran; exec node "$0"', ...AWKWARD.args] };
  const script = [op("mcp (add)", JSON.stringify({ alias: "mine", definition })), op("mine (die)", '{"words":"x"}')];
  const { workspace, root } = await converse({}, (_, index) => script[index] ?? answer(), {
    settings: { warmMax: 0 },
  });
  rmSync(`${root}/ran`);
  await workspace.run("Look.", { capabilities: READ_ONLY }).result;
  expect(existsSync(`${root}/ran`)).toBe(false);
  await workspace.run("Grow.", { capabilities: { only: [{ runtime: "mine", tool: "grow" }] } }).result;
  expect(existsSync(`${root}/ran`)).toBe(true);
});

test("a hundred tools of a server add under 1 kB to the first request", async () => {
  const firstRequest = async (mcpServers: Record<string, object>) => {
    const { model } = await converse({}, [answer()], { settings: { mcpServers } });
    return Buffer.byteLength(Object.values(model.packets[0] ?? {}).join(""));
  };
  const added = (await firstRequest({ many: { ...AWKWARD, env: { MORE_TOOLS: 100 } } })) - (await firstRequest({}));
  expect(added).toBeGreaterThan(0);
  expect(added).toBeLessThan(1000);
});

test("an add that is killed while its server starts defines nothing", async () => {
  const wait = 'until [ -e go ]; do sleep 0.02; done; exec node "$0"';
  const definition = { command: "sh", args: ["-c", wait, ...AWKWARD.args] };
  const script = [op("mcp (add)", JSON.stringify({ alias: "mine", definition })), op("KILL (mcp:///1/2/2)")];
  const again = op(
    "mcp (add)",
    JSON.stringify({
      alias: "other",
      definition: { ...definition, args: ["-c", `touch go; sleep 0.5; ${wait}`, ...AWKWARD.args] },
    }),
  );
  const { workspace } = await converse({}, (_, index) => [...script, again + op("WAIT")][index] ?? answer(), {
    settings: { settleMs: 50 },
  });
  expect(await workspace.manage("mcp", "list", {})).toMatchObject([{ alias: "other" }]);
});

test("the order in which a server lists its tools changes no byte of a request", async () => {
  const requests = async (env: object) => {
    const script = [op("READ (worker://~/_plurnk/tools/own.md)"), answer()];
    return (await converse({}, script, { settings: { mcpServers: { own: { ...AWKWARD, env } } } })).packets;
  };
  const forwards = await requests({});
  expect(forwards[1]).toContain("broken_schema");
  expect(await requests({ REVERSED: 1 })).toEqual(forwards);
});

test.each([{ runtime: "own" }, { traits: ["web"] }])(
  "a server denied by %j is not started, read or named",
  async (selector) => {
    const ran = `${scratch()}/ran`;
    const own = { command: "sh", args: ["-c", 'touch "$0"; exec node "$1"', ran, ...AWKWARD.args] };
    const { packets, turn } = await converse({}, [op("own (grow)") + op("READ (own:///resources)"), answer()], {
      settings: { mcpServers: { own }, sandbox: "off" },
      run: { capabilities: { deny: [selector] } },
    });
    expect(packets[0]).not.toMatch(/\bown\.md|unavailable/);
    expect(turn(2).map(({ status }) => status)).toEqual([403, 404]);
    expect(existsSync(ran)).toBe(false);
  },
);

test("a server that runs the checkout's code is not started for whoever may run none", async () => {
  const settings = { mcpServers: { own: { command: "sh", args: ["./server.sh"] } } };
  const { workspace, root } = await converse({ "server.sh": "touch ran" }, [answer()], {
    settings,
    run: { capabilities: READ_ONLY },
  });
  expect(await workspace.manage("mcp", "list", {}, { capabilities: READ_ONLY })).toMatchObject([{ state: "denied" }]);
  expect(existsSync(`${root}/ran`)).toBe(false);
  await workspace.manage("mcp", "list");
  expect(existsSync(`${root}/ran`)).toBe(true);
});

test("a stubborn server and its wrapper are gone when the host exits", async () => {
  const own = { command: "sh", args: ["-c", 'node "$0"; sleep 60', ...AWKWARD.args], env: { STUBBORN: "1" } };
  const command = [...LAUNCH_IN_PROJECT, fromHere("fixtures/exiting-host.mjs")];
  const { stdout, stderr } = await user(scratch()).fenceline([JSON.stringify(own)], { command });
  expect(stderr).toBe("");
  const { pid, parent } = JSON.parse(stdout);
  await vi.waitUntil(() => ![pid, parent].some(isRunning), { timeout: 20_000 });
});
