import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateSync, inflateSync } from "node:zlib";
import { generateKeys, signerOf } from "fenceline";
import Database from "libsql";
import { expect, test } from "vitest";
import { onModel, served, TOKEN } from "../server/support.ts";
import { LAUNCH_IN_PROJECT, user } from "../support/cli.ts";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { writeTree } from "../support/scratch.ts";
import { example, operatorIn, REPOSITORY, SIGNING } from "./cli-support.ts";

const DYING = fileURLToPath(new URL("dying-activation.mjs", import.meta.url));
const databaseOf = (home: string) => join(home, ".local/share/fenceline/fenceline.db");

/** A hosted model as the default and a local one as an alias, in the user's config file. Each answers with its name. */
async function twoModels(home: string, replies = (name: string, _packet: string) => answer(name)) {
  const endpoint = async (name: string, location: string, price: number) => {
    const { url } = await modelServer({ replies: ({ user }) => replies(name, user) });
    return { name, baseUrl: url, contextWindow: 200_000, location, price: { input: price, output: price } };
  };
  const [model, small] = [await endpoint("hosted", "remote", 3), await endpoint("small-7b", "local", 0)];
  writeTree(home, { ".config/fenceline/config.json": JSON.stringify({ model, aliases: { small }, settleMs: 10 }) });
}

test("small prompts go to the local model and large ones do not, until that is revoked, on a running server too", async () => {
  const who = await operatorIn();
  await twoModels(who.home);
  const server = await served(who, [], { FENCELINE_TOKEN: TOKEN, ...SIGNING });
  const byServer = async (prompt: string) => (await server.thread(crypto.randomUUID()).say(prompt)).result;
  const byRun = async (prompt: string) => (await who.fenceline(["run", prompt])).stdout.trim();
  const both = (prompt: string) => Promise.all([byRun(prompt), byServer(prompt)]);
  expect(await byServer("Hello.")).toBe("hosted");

  await who.must(["activate", example(), "--name", "deliberation", "--expires", "7d"]);
  expect(await both("Hello.")).toEqual(["small-7b", "small-7b"]);
  expect(await both("A long story. ".repeat(2000))).toEqual(["hosted", "hosted"]);

  await who.must("revoke deliberation");
  expect(await both("Hello.")).toEqual(["hosted", "hosted"]);
});

test("the five wants, as the examples and the manual write them, hold", async () => {
  const who = await operatorIn();
  const commands = readFileSync(example("README.md"), "utf8").match(/^fenceline policy .*/gm) ?? [];
  const manual = readFileSync(join(REPOSITORY, "docs/policy.md"), "utf8");
  expect(commands.filter((line) => !manual.includes(line))).toEqual([]);
  const tables = [...manual.slice(0, manual.indexOf("## The one idea")).matchAll(/```json\n(.*?)```/gs)];
  expect(tables.map(([, text]) => JSON.parse(text))).toEqual(
    ["local-first/models.json", "three-children/fanout.json", "deploys/risk.json"].map((path) =>
      JSON.parse(readFileSync(example(path), "utf8")),
    ),
  );
  for (const line of commands) {
    const { code, stderr } = await user(REPOSITORY, who.home).fenceline(line.split(" ").slice(1), { env: SIGNING });
    expect(code, stderr).toBe(0);
  }

  await twoModels(who.home, (name, packet) => {
    if (packet.includes("Spend.")) return { text: op("READ (a.txt)"), usage: { input: 2000, output: 664_000 } };
    if (!packet.includes("Delegate.")) return answer(name);
    if (packet.includes("This is turn 1/2")) return op("WORK", "Go.").repeat(5) + op("WAIT");
    return packet.includes("is working") ? op("WAIT") : answer(name);
  });
  const [fanned, spent] = await Promise.all(
    ["Delegate.", "Spend."].map((task) => who.fenceline(["run", task, "--json"])),
  );
  const events = fanned.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.filter(({ row }) => row?.op === "WORK").map(({ row }) => row.status)).toEqual([
    200, 200, 200, 429, 429,
  ]);
  expect(events.at(-1).result.content).toBe("hosted");
  expect(spent.stderr).toMatch(
    /has spent \$1\.998\d*, and another request would pass its limit of \$2\..*\[limit\/exceeded at budget/,
  );
  expect(await who.must("explain maxCostUsd")).toContain("operator-envelope");
});

test.each([
  ["planned", 1, 1],
  ["committed", 2, 2],
  ["finalized", 3, 2],
])(
  "a process killed once its activation is %s leaves one whole generation, and the next activation works",
  async (state, nth, turns) => {
    const { home, policy, operator, signer, fenceline, must } = await operatorIn();
    const pair = await generateKeys();
    await operator.enrol((await signerOf(pair)).key);
    const install = async (maxTurns: number) =>
      policy.install(
        await policy.pack({ "policy.json": JSON.stringify({ envelope: { maxTurns } }) }, signer, { name: "rules" }),
      );
    await operator.activate(await policy.plan((await install(1)).digest));
    const { digest } = await install(2);

    const keys = await Promise.all([pair.privateKey, pair.publicKey].map((key) => crypto.subtle.exportKey("jwk", key)));
    const args = [databaseOf(home), String(nth), JSON.stringify(keys), digest];
    expect(await user(REPOSITORY).fenceline(args, { command: [...LAUNCH_IN_PROJECT, DYING] })).toMatchObject({
      code: null,
      stderr: "",
    });
    const { transitions, generations } = await policy.inspect();
    expect(transitions.map((one) => one.state).sort()).toEqual(["finalized", state].sort());
    expect(generations.filter(({ inForce }) => inForce)).toHaveLength(1);

    const server = await modelServer({ replies: (_, index) => op(`READ (a.txt) <1,${index + 1}>`) });
    await fenceline(["run", "Go", ...onModel(server)]);
    expect(server.requests).toHaveLength(turns);
    expect(await must(`activate ${digest}`)).toContain(`active as generation ${turns + 1}`);
  },
);

test("a tampered database fails closed, and safe mode gets the operator out", async () => {
  const { home, operator, engine, fenceline, must, attempt } = await operatorIn();
  await operator.envelope({ maxTurns: 4 });
  await engine.close();
  const database = new Database(databaseOf(home));
  for (const [key, body] of database.prepare("SELECT CAST(key AS TEXT), body FROM records").raw().all()) {
    const forged = deflateSync(inflateSync(Buffer.from(body)).toString().replace('"maxTurns":4', '"maxTurns":400'));
    database.exec(`UPDATE records SET body = X'${forged.toString("hex")}' WHERE key = ${key}`);
  }
  database.close();

  const server = await modelServer({ replies: () => answer() });
  const run = () => fenceline(["run", "Go", ...onModel(server)]);
  expect(await run()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/policy safe-mode.*\[policy\/damaged at policy-stream/),
  });
  expect(server.requests).toEqual([]);
  await must("safe-mode");
  expect((await run()).code).toBe(0);
  expect((await attempt("safe-mode off")).stderr).toContain("safe-mode reset");
  await must("safe-mode reset");
  await must("envelope set maxTurns=4");
  expect((await run()).code).toBe(0);
});
