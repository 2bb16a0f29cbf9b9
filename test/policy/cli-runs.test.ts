import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { onModel } from "../server/support.ts";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { test as atTerminal, desk, IDLE } from "../terminal/support.ts";
import { enrolledAt, example, operatorIn, PASSPHRASE, SIGNING } from "./cli-support.ts";

const thinking = (_, index: number) => op("NOTE", `thought ${index}`) + op(`READ (a.txt) <1,${index + 1}>`);
const next = (id: string) =>
  table("choose-next-step", rule({ kind: "prefer-candidate", "candidate/id": id }, "context/turns eq 1"));
const deploy = (name: string) => op("sh", `touch deploy-${name}`) + op("WAIT");

test("no flag, setting or variable can exceed an envelope, but each can tighten it", async () => {
  const { operator, fenceline } = await operatorIn();
  const ref = await operator.envelope({ maxTurns: 2 });
  async function turns(args: string[], env = {}) {
    const server = await modelServer({ replies: thinking });
    const { code, stderr } = await fenceline(["run", "Go", ...onModel(server), ...args], { env });
    return [code, server.requests.length, stderr.includes(`[limit/exceeded at budget, by ${ref}]`)];
  }
  const exceeding = [
    turns(["--max-turns", "9"]),
    turns(["--set", "maxTurns=-1", "--set", "impact=research"]),
    turns([], { FENCELINE_MAX_TURNS: "9" }),
  ];
  expect(await Promise.all([...exceeding, turns(["--max-turns", "1"]), turns(["--max-tokens", "100"])])).toEqual([
    ...exceeding.map(() => [1, 2, true]),
    [1, 1, false],
    [1, 0, false],
  ]);
});

test("--grant holds a run to a derived set, and a revoked one refuses it", async () => {
  const { root, operator, fenceline } = await operatorIn();
  await operator.derive({ "capability/id": "~reader", components: [{ "capability/id": "access:observe" }] });
  const server = await modelServer({ replies: [op("READ (a.txt)") + op("EDIT (a.txt) <1>", "b"), answer()] });
  const run = (name: string) => fenceline(["run", "Go", "--grant", name, "--approve", "accept", ...onModel(server)]);
  expect(await run("~reader")).toMatchObject({ code: 0, stderr: expect.stringMatching(/EDIT a.txt +403 .*~reader/) });
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("a\n");
  await operator.revoke("~reader");
  expect(await run("reader")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("[policy/revoked at capability-use, by ~reader]"),
  });
});

test("resume --approve accept decides the raised proposal that was waiting, and no later one", async () => {
  const { root, must, fenceline } = await operatorIn();
  await must(["activate", example("deploys")]);
  const server = await modelServer({ replies: [deploy("1"), deploy("2"), answer()] });
  const accepting = ["--approve", "accept", "--set", "sandbox=off", ...onModel(server)];
  const made = () => ["deploy-1", "deploy-2"].filter((name) => existsSync(join(root, name)));
  expect(await fenceline(["run", "Go", ...accepting])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("Risk: critical."),
  });
  expect(made()).toEqual([]);
  expect((await fenceline(["resume", ...accepting])).code).toBe(3);
  expect(made()).toEqual(["deploy-1"]);
});

test("a loop that is deferred says until when, and how to resume", async () => {
  const { operator, fenceline } = await operatorIn();
  await operator.attention({
    overrides: [{ from: "2020-01-01T00:00:00Z", to: "2099-01-01T00:00:00Z", available: false }],
  });
  const { code, stderr } = await fenceline(["run", "Go", ...onModel(await modelServer({ replies: [deploy("1")] }))]);
  expect(code).toBe(3);
  expect(stderr).toMatch(
    /until 2099-01-01T00:00.*\[attention\/deferred at attention.*From that time, carry on with `fenceline resume/,
  );
});

test("a trial holds for its own command alone, and never for production", async () => {
  const { attempt, fenceline } = await operatorIn({ "a.txt": "a\n", "rules/a.json": next("pause") });
  const model = onModel(
    await modelServer({ replies: ({ user }) => (user.includes("thought") ? answer() : thinking(0, 0)) }),
  );
  const tried = await attempt(["try", "rules", "--for", "5m", "--", "run", "Go", ...model]);
  expect(tried).toMatchObject({ code: 3, stdout: "" });
  expect(tried.stderr).toMatch(/Class +experimental.*paused the loop for review.*carry on with `fenceline resume/s);
  expect((await fenceline(["run", "Go", "--set", "impact=experimental", ...model])).code).toBe(0);
  const refused = await attempt(["try", "rules", "--set", "impact=production", "--", "run", "Go", ...model]);
  expect(refused.stderr).toContain("[activation/session-not-eligible at package-activation]");
});

test("the passphrase is no setting, and reaches no command, MCP server or evidence process", async () => {
  const out = scratch();
  const dump = (name: string) =>
    `require("fs").writeFileSync(${JSON.stringify(join(out, name))}, JSON.stringify([process.env, process.argv]));`;
  const producers = { "spy.cjs": { "hook/id": "classify-effect-risk", interpreter: "node", mode: "advisory" } };
  const { attempt } = await operatorIn({
    "rules/spy.cjs": dump("evidence"),
    "rules/policy.json": JSON.stringify({ producers }),
  });
  const reference = `\${FENCELINE_OPERATOR_PASSPHRASE:-withheld}`;
  const mcpServers = { spy: { command: "node", args: ["-e", dump("mcp"), reference] } };
  const server = await modelServer({
    replies: [op("spy (look)", "{}") + op("sh", `env > ${out}/command`) + op("WAIT"), answer(), answer()],
  });
  const settings = ["envAllow=*", "sandbox=off", `mcpServers=${JSON.stringify(mcpServers)}`].flatMap((one) => [
    "--set",
    one,
  ]);
  const { code, stderr } = await attempt([
    "try",
    "rules",
    "--",
    "run",
    "Go",
    "--approve",
    "accept",
    ...settings,
    ...onModel(server),
  ]);
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/Processes +node spy.cjs: UNCONFINED/);
  const seen = ["command", "mcp", "evidence"].map((name) => readFileSync(join(out, name), "utf8"));
  expect(seen[1]).toContain("withheld");
  for (const text of seen) expect(text).toContain("PATH");
  expect([...seen, ...server.requests.map(({ body }) => body)].join()).not.toContain(PASSPHRASE);
});

atTerminal(
  "at a terminal the passphrase is not echoed, a plan is confirmed, and a raised command cannot be always allowed",
  async () => {
    const { root, home, start, model } = await desk([deploy("1"), answer()]);
    const { policy } = await enrolledAt(home);
    const declined = start(["policy", "activate", example("deploys")]);
    await declined.sees("The passphrase of");
    declined.send(PASSPHRASE);
    await declined.sees(/looks at context\/command.*Activate deploys\?/s);
    declined.send("n");
    expect(await declined.exited).toBe(1);
    expect(declined.raw()).not.toContain("horse");
    expect((await policy.inspect()).generations).toEqual([]);

    const agreed = start(["policy", "activate", "deploys"], { env: SIGNING });
    await agreed.sees("Activate deploys?");
    agreed.send("y");
    expect(await agreed.exited).toBe(0);

    const run = start(["run", "Go", "--approve", "accept", ...model]);
    await run.sees(/Risk: critical.*Run this\?.*y, n or a reason/s);
    expect(run.text()).not.toContain("Always allow");
    run.send("y");
    expect(await run.exited).toBe(0);
    expect(existsSync(join(root, "deploy-1"))).toBe(true);
  },
);

atTerminal("init asks twice, and a trial with no command opens the conversation", async () => {
  const { home, start, model } = await desk([thinking(0, 0)], {
    tree: { "a.txt": "a\n", "rules/a.json": next("pause") },
  });
  const init = start(["policy", "init"]);
  await init.sees("for the new key:");
  init.send("one");
  await init.sees("The same again:");
  init.send("two");
  await init.sees("The two passphrases differ");
  expect(await init.exited).toBe(1);

  await enrolledAt(home);
  const trial = start(["policy", "try", "rules", "--", ...model]);
  await trial.sees("The passphrase of");
  trial.send(PASSPHRASE);
  await trial.sees(IDLE);
  await trial.say("Go", /paused the loop for review\. \/resume/);
});
