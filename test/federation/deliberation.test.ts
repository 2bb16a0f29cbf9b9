import { join } from "node:path";
import { expect, test } from "vitest";
import { nodeKeyAt } from "../../src/adapters/federation/key-file.ts";
import { enrolledAt, operatorIn, REPOSITORY } from "../policy/cli-support.ts";
import { cueIn, usual } from "../rooms/cast.ts";
import { onModel, served } from "../server/support.ts";
import { user } from "../support/cli.ts";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { scratch, writeTree } from "../support/scratch.ts";

const PACKAGE = join(REPOSITORY, "examples/deliberation");
const RESEARCH = ["--set", "impact=research"];
const BIDS = { thorough: { price: 2, confidence: 0.9 }, thrifty: { price: 1, confidence: 0.5 } };

const keyOf = ({ home }) => nodeKeyAt(join(home, ".local/share/fenceline/node.key")).key;

function reply(prompt: string) {
  if (prompt.includes("Delegate."))
    return prompt.includes("This is turn 1/2")
      ? op("WORK", "Go.").repeat(5) + op("WAIT")
      : prompt.includes("is working")
        ? op("WAIT")
        : answer();
  const { speaker, turn } = cueIn(prompt);
  if (speaker) return turn ? usual(prompt) : JSON.stringify(BIDS[speaker]);
  return prompt.includes("Go.") ? answer() : "A lock that expires.";
}

test("one package routes, bounds, orders and deliberates with a stricter peer, until it is revoked", async () => {
  const [here, there, calls] = [await operatorIn(), user(scratch()), []];
  const model = (name: string) =>
    modelServer({
      replies({ user: prompt }) {
        calls.push([name, cueIn(prompt).speaker].filter(Boolean).join(": "));
        return reply(prompt);
      },
    });
  const endpoint = async (name: string, location: string) => ({
    ...{ name, location, baseUrl: (await model(name)).url, contextWindow: 200_000 },
  });
  const theirOperator = (await enrolledAt(there.home)).operator;
  const hosts = `peers=${JSON.stringify({ host: { key: keyOf(here) } })}`;
  const peer = await served(there, [...onModel(await model("peer")), "--set", hosts]);
  const config = {
    model: await endpoint("hosted", "remote"),
    aliases: { large: await endpoint("large-70b", "local"), small: await endpoint("small-7b", "local") },
    peers: { "review-team": { key: keyOf(there), url: peer.url } },
    settleMs: 10,
  };
  writeTree(here.home, { ".config/fenceline/config.json": JSON.stringify(config) });
  function run(...args: string[]) {
    calls.length = 0;
    return here.fenceline([...args, ...RESEARCH]);
  }
  const [ask, deliberate] = [() => run("flow", "run", "answer", "What?"), () => run("room", "run", "council", "How?")];

  // Installed and planned, it does nothing.
  const plan = await here.must(["plan", PACKAGE]);
  expect(plan).toMatch(/loopTimeoutMs.*wider|wider.*loopTimeoutMs/is);
  expect(await ask()).toMatchObject({ code: expect.toSatisfy((code) => code !== 0), stdout: "" });
  expect(calls).toEqual([]);

  await here.must(["activate", PACKAGE, "--expires", "7d"]);
  const [generation] = (await here.policy.inspect()).generations;
  expect(generation).toMatchObject({ inForce: true, expiresAt: expect.anything() });

  // The envelope is wider than the default in research, and absent in production.
  expect(await here.must(["explain", "loopTimeoutMs", ...RESEARCH])).toContain("effective 172800000");
  expect(await here.must(["explain", "loopTimeoutMs"])).toContain("effective 86400000");

  // The flow's decision picks the one local model that is small enough, and only for a short prompt.
  expect(await ask()).toMatchObject({ code: 0, stdout: "A lock that expires.\n" });
  expect(calls).toEqual(["small-7b"]);
  await run("flow", "run", "answer", "A long story. ".repeat(2000));
  expect(calls).toEqual(["hosted"]);

  const rows = (await run("run", "Delegate.", "--json")).stdout.trim().split("\n");
  const spawned = rows.map((line) => JSON.parse(line).row).filter((row) => row?.op === "WORK");
  expect(spawned.map(({ status }) => status)).toEqual([200, 200, 200, 429, 429]);

  // The cheaper bid wins over the surer, and roles order the room against the order of its list.
  expect(await deliberate()).toMatchObject({ code: 0, stdout: "thrifty says 1\n" });
  const speakers = ["small-7b: thrifty", "peer: reviewer", "small-7b: chair"];
  expect(calls).toEqual(["small-7b: thorough", "small-7b: thrifty", ...speakers]);

  // The peer's token cap is below the package's, so it is the room's.
  await theirOperator.envelope({ maxTokens: 10 });
  expect((await deliberate()).stderr).toMatch(/limit\/exceeded.*peer:review-team/s);
  expect(calls).toEqual([]);

  await here.must("revoke deliberation");
  expect((await ask()).code).not.toBe(0);
  expect(calls).toEqual([]);
});
