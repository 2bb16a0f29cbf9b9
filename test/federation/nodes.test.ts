import { join } from "node:path";
import { expect, test } from "vitest";
import { nodeKeyAt } from "../../src/adapters/federation/key-file.ts";
import { eventually, onModel, served } from "../server/support.ts";
import { user } from "../support/cli.ts";
import { testEngine } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { governing, rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { ROOM, verdict } from "./support.ts";

const REVIEW = {
  ...ROOM,
  participants: [{ role: "implementer", node: "builders" }, { role: "reviewer", node: "checkers" }, { role: "chair" }],
};

/** A user with a home, a node key and a model of their own. `calls` is told whenever that model is. */
async function site(name: string, calls: string[], reply: (prompt: string) => string) {
  const who = user(scratch());
  const data = join(who.home, ".local/share/fenceline");
  const self = {
    key: nodeKeyAt(join(data, "node.key")).key,
    /** Runs while the model is being asked. */
    during: undefined as undefined | (() => Promise<unknown>),
    server: undefined,
    /** The operator, at another process on the node's database. */
    operate: async () => governing(await testEngine({ storage: join(data, "fenceline.db") })),
    async start(peers: object, ...settings: string[]) {
      const port = self.server ? ["--port", new URL(self.server.url).port] : [];
      const set = [`peers=${JSON.stringify(peers)}`, "leaseMs=1000", "git=false", ...settings];
      self.server = await served(who, [...onModel(model), ...port, ...set.flatMap((setting) => ["--set", setting])]);
    },
    async kill() {
      self.server.child.kill("SIGKILL");
      await self.server.exited;
    },
  };
  const model = await modelServer({
    async replies({ user: prompt }) {
      calls.push(name);
      const { during } = self;
      self.during = undefined;
      await during?.();
      return reply(prompt);
    },
  });
  return self;
}

/** The chair accepts the implementer's turn, in the round that the question names. */
function ruling(prompt: string) {
  const turn = [...prompt.matchAll(/"turn":(\d+),"speaker":"implementer"/g)].at(-1)?.[1];
  const round = /Take (\d)/.exec(prompt)?.[1] ?? "1";
  return verdict(prompt.includes(`in round ${round} `) ? Number(turn) : null);
}

test("three servers hold an implementer, reviewer, chair room", async () => {
  const calls: string[] = [];
  const [chair, builders, checkers] = await Promise.all([
    site("chair", calls, ruling),
    site("builders", calls, () => "Use a lease."),
    site("checkers", calls, () => "No fault."),
  ]);
  const hosts = { chair: { key: chair.key } };
  await Promise.all([builders.start(hosts), checkers.start(hosts)]);
  await chair.start({
    builders: { key: builders.key, url: builders.server.url },
    checkers: { key: checkers.key, url: checkers.server.url },
  });

  async function hold(input = "How do we lock?") {
    calls.length = 0;
    const { id } = await chair.server.act("room.run", { room: REVIEW, input });
    return eventually(async () => {
      const { ending } = (await chair.server.act("undertaking.list")).undertakings.find((one) => one.id === id);
      expect(ending).toBeDefined();
      return ending;
    });
  }

  expect(await hold()).toMatchObject({ status: 200, content: "Use a lease." });
  expect(calls).toEqual(["builders", "checkers", "chair"]);

  // Another table changes who speaks first.
  const { activate, operator } = await chair.operate();
  const reviewerFirst = rule({ kind: "prefer-candidate" }, "candidate/role eq reviewer");
  await activate({ "order.json": table("select-turn-order", reviewerFirst) }, { name: "order" });
  expect(await hold()).toMatchObject({ status: 200, content: "Use a lease." });
  expect(calls).toEqual(["checkers", "builders", "chair"]);

  // Revoking it refuses the next turn, before any model is asked.
  checkers.during = () => operator.revoke("order");
  expect((await hold()).problem).toMatchObject({ code: "policy/revoked" });
  expect(calls).toEqual(["checkers"]);

  // The stricter node's cap binds.
  const strict = (await checkers.operate()).operator;
  await strict.envelope({ maxTurns: 4 });
  expect(await hold("Take 3 rounds.")).toMatchObject({
    status: 429,
    problem: { axis: "maxTurns", source: "peer:checkers" },
  });
  expect(calls).toEqual(["builders", "checkers", "chair", "builders"]);
  await strict.envelope({ maxTurns: 40 });

  // A node that is killed between its turns rejoins, and so does one that is killed in the middle of its own.
  checkers.during = async () => {
    await Promise.all([builders.kill(), checkers.kill()]);
    await Promise.all([builders.start(hosts), checkers.start(hosts)]);
  };
  expect(await hold("Take 2 rounds.")).toMatchObject({ status: 200, details: { rounds: 2 } });
  expect(calls).toEqual(["builders", "checkers", "checkers", "chair", "builders", "checkers", "chair"]);

  // A modified baseline is refused under default trust.
  await checkers.kill();
  await checkers.start(hosts, "maxRequestBytes=999999999");
  const published = await (await fetch(`${checkers.server.url}/federation/posture`)).json();
  expect(published.posture).toMatchObject({ "node/key": checkers.key, "baseline/modified": true });
  expect((await hold()).problem).toMatchObject({ code: "federation/baseline-modified", source: "peer:checkers" });
  expect(calls).toEqual([]);
});
