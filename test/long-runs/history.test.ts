import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { replayModel, scriptedModel } from "fenceline/testing";
import { describe, expect, test } from "vitest";
import { user } from "../support/cli.ts";
import { answer, op, project } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout } from "../support/scratch.ts";
import { costing, counted, digestOf, kindOf, plain, play, prose, tokensOf, turnOf } from "./support.ts";

const TREE = { "a.txt": prose(2000) };
const page = (index: number) => op(`READ (a.txt) <${index * 40 + 1},${index * 40 + 40}>`);
const failure = (kind: "quota" | "overflow") => ({
  failure: { kind, problem: { type: "test", title: "No", status: 400, detail: `Refused: ${kind}.` } },
});

describe("a digest", () => {
  test("holds what each turn sent and received, in numbered files, and the JSON last", async () => {
    const first = { text: `Looking.\n${op("sh", "exit 3")}${op("BARE", "Why?")}`, reasoning: "Hm." };
    const { engine, model } = await play(TREE, [first, "Because.", op("READ (gone.txt)").repeat(2), answer()]);
    const files = await digestOf(engine);
    const names = Object.keys(files);
    expect([names[0], ...names.slice(-2)]).toEqual(["packet000.assistant.md", "digest.md", "digest.json"]);
    expect(Object.fromEntries(Object.entries(files).filter(([name]) => name.startsWith("packet001")))).toEqual({
      "packet001.system.md": model.packets[0].system,
      "packet001.user.md": model.packets[0].user,
      "packet001.assistant.md": first.text,
      "packet001.reasoning.md": "Hm.",
      "packet001.request002.user.md": "Why?",
      "packet001.request002.assistant.md": "Because.",
    });
    expect(files["digest.md"]).toMatch(/Failed operations: 2\..*outside the fences: ` Looking\. `.*exit 3.*404 .* ×2/s);
    expect(await digestOf(engine)).toEqual(files);
  });

  test("covers everything, one workspace or one worker, and a fork's packets include what it inherited", async () => {
    const { engine, workspace, model, root } = await play(TREE, (_, index) => (index === 0 ? page(0) : answer()));
    await (await workspace.fork({ name: "twin" })).run("Differently.").result;
    await (await engine.workspace({ root, name: "other" })).run("Elsewhere.").result;
    const workersIn = async (scope = {}) =>
      JSON.parse((await digestOf(engine, scope))["digest.json"]).workers.map(
        ({ worker, loops }) => `${worker} ${loops.length}`,
      );
    expect((await workersIn()).sort()).toEqual(["main 1", "main 1", "twin 1"]);
    expect(await workersIn({ workspace: workspace.name })).toEqual(["main 1", "twin 1"]);
    expect((await digestOf(engine, { worker: "twin" }))["packet000.user.md"]).toBe(model.packets[2].user);
    await expect(digestOf(engine, { worker: "nobody" })).rejects.toThrow("no worker named nobody");
    await expect(digestOf(engine, { workspace: "nowhere" })).rejects.toThrow("no workspace named nowhere");
  });
});

describe("a requiem", () => {
  async function requiemOf(script: Parameters<typeof scriptedModel>[0], limits = {}, turns = 1) {
    const work = (_: unknown, index: number) => (index < turns ? page(index) + op("NOTE", prose(20)) : answer());
    const { engine } = await play(TREE, work);
    const before = await digestOf(engine);
    const judge = scriptedModel(script, limits);
    const allowances: unknown[] = [];
    const generate = (request) => judge.generate(allowances.push(request.maxOutputTokens) && request);
    const [markdown, json] = await engine.requiem({}, { ...judge, generate });
    expect(await digestOf(engine)).toEqual(before);
    return { ...JSON.parse(json.text), markdown: markdown.text, packets: judge.packets, allowances };
  }

  test("shows a model the last packet and the responses, runs nothing, and has a bill of its own", async () => {
    const { markdown, usage, packets } = await requiemOf([
      costing(`Anchors helped.\n${op("EDIT (b.txt)", "x")}`, "0.5"),
    ]);
    expect(packets[0].user).toMatch(/## Log.*## Response 1\n```READ.*## Response 2\n```KILL.*What got in your way/s);
    expect([usage.costUsd, markdown]).toEqual(["0.5", expect.stringMatching(/\$0\.5 charged.*Anchors helped\./s)]);
  });

  test("leaves out the oldest of what does not fit, and says how much", async () => {
    const { testimonies, packets } = await requiemOf(["Fine."], { contextWindow: 16_000 }, 30);
    expect(tokensOf(packets[0], 2)).toBeLessThanOrEqual(12_000);
    expect(packets[0].user).toMatch(/start of the Log is left out.*This is turn 1\/32.*## Response 31\n/s);
    expect(packets[0].user).toContain(`the first ${testimonies[0].omitted} responses`);
  });

  test("asks again with less if the provider finds it too long", async () => {
    const { testimonies, packets } = await requiemOf([failure("overflow"), "Fine."], {}, 30);
    expect([testimonies[0].text, packets[1].user.length <= packets[0].user.length / 2]).toEqual(["Fine.", true]);
  });

  test("asks once more, with the larger allowance, if reasoning used up the first", async () => {
    const { allowances, markdown } = await requiemOf(() => ({ text: "", reasoning: "Hm.", cutOff: true }));
    expect([allowances, markdown]).toEqual([[16_384, 32_768], expect.stringContaining("No answer.")]);
  });
});

describe("a recording", () => {
  /** Replays a workspace's recording on fresh files. */
  async function replayOf({ engine, workspace }: Awaited<ReturnType<typeof play>>) {
    const recording = JSON.parse(JSON.stringify(await engine.recording(workspace.name)));
    const model = replayModel(recording);
    const again = await project({}, { ...plain(TREE, { filesItems: 0 }), model });
    const result = await again.workspace.run(recording.prompts[0], { proposals: "accept" }).result;
    return { ...again, result, packets: model.packets.map(({ user }) => user) };
  }

  test("replays to the same packets and files, through refusals, an outage and overflows", async () => {
    const script = (packet, index: number) => {
      if (index === 2) return "### log:///1/1/1/READ\n";
      if (index === 4) return failure("quota");
      const tidy = index % 15 === 14 ? op(`KILL (log:///1/${turnOf(packet.user) - 1}/1)`) : "";
      return counted(index < 40 ? page(index) + tidy + op(`EDIT (n${index}.txt)`, "x") : answer(), packet);
    };
    const original = await play(TREE, script, { contextWindow: 10_000 });
    await original.workspace.resume().result;
    const { result, packets, read } = await replayOf(original);
    expect(packets.at(-1)).toContain("had to be folded");
    expect(packets).toEqual(original.model.packets.map(({ user }) => user).toSpliced(4, 1));
    expect([result.content, read("n39.txt")]).toEqual(["done", original.read("n39.txt")]);
  });

  test("gives each child and each BARE its own replies, in whatever order they came", async () => {
    const start = op("BARE", "Slow?") + op("BARE", "Quick?") + op("WORK (worker://ann)", "Help.") + op("WAIT");
    const original = await play(TREE, async ({ worker, user }, index) => {
      if (!worker) return sleep(user === "Slow?" ? 20 : 0, `Answer to ${user}`);
      return index === 0 ? start : worker === "ann" ? op("EDIT (ann.txt)", "x") + answer("helped") : answer();
    });
    const { result, packets, read } = await replayOf(original);
    expect([result.content, read("ann.txt")]).toEqual(["done", "x"]);
    expect(packets.at(-1)).toMatch(/1:Answer to Slow\?.*1:Answer to Quick\?.*1:helped/s);
  });

  test("that runs out fails the run, as does a script", async () => {
    const replies = [{ text: page(0), reasoning: "", cutOff: false }];
    for (const model of [replayModel({ replies }), scriptedModel([page(0)])]) {
      const { workspace } = await project({}, { ...plain(TREE), model });
      expect(kindOf((await workspace.run("Go.").result).problem)).toBe("script-spent");
    }
  });
});

describe("the command line", () => {
  test("stops on an outage, resumes, continues, and then shows, exports and replays it all", async () => {
    const half = { text: "```EDIT (a.txt) <1>\nhal", fault: "close" } as const;
    const replies = [page(0), half, op("EDIT (a.txt) <1>", "new"), answer("first"), answer("second"), "It went well."];
    const { url, requests } = await modelServer({ replies });
    const model = ["--model", "openai/gpt-4o", "--base-url", url];
    const root = checkout(TREE);
    const { fenceline } = user(root);

    const stopped = await fenceline(["run", "Go", ...model, "--approve", "accept", "--set", "providerRecoveryMs=0"]);
    expect(stopped).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/did not complete its reply.*fenceline resume/),
    });
    expect(await fenceline(["resume"])).toMatchObject({ code: 0, stdout: "first\n" });
    await fenceline(["run", "More", "--continue", ...model]);
    expect(requests[4].user.startsWith(requests[3].user.split("\n\n## Worker")[0])).toBe(true);

    const [all, reads, none, digest] = await Promise.all([
      fenceline(["log"]),
      fenceline(["log", "log:///1/[2-9]/*/read", "--json"]),
      fenceline(["log", "7"]),
      fenceline(["digest", "out", "--requiem", ...model]),
    ]);
    expect(all.stdout).toMatch(/^### log:\/\/\/1\/3\/1\/EDIT → a\.txt.*^1<@\w{5}>new$.*2\/1\/2\/KILL/ms);
    expect(all.stderr).toMatch(/loop 1: 200\nloop 2: 200\n5 requests; .* \$0\.\d+ estimated, unknown for 1 request\n$/);
    expect(JSON.parse(reads.stdout).address).toBe("log:///1/2/2/READ");
    expect(none).toMatchObject({ code: 2, stderr: expect.stringMatching(/no rows under log:\/\/\/7/) });

    const exported = (name: string) => readFileSync(join(root, "out", name), "utf8");
    expect(digest).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/nothing more is redacted.*requiem took 1 request/s),
    });
    expect(exported("packet004.user.md")).toBe(requests[4].user);
    expect(exported("requiem.md")).toContain("It went well.");
    expect(statSync(join(root, "out", "digest.json")).mode & 0o077).toBe(0);

    const recording = readdirSync(join(root, "out")).find((name) => name.startsWith("recording")) as string;
    const [elsewhere, replay] = [checkout(TREE), ["--replay", join(root, "out", recording)]];
    const other = user(elsewhere).fenceline;
    const [full, unanswered, paused] = await Promise.all([
      fenceline(["digest", "out"]),
      fenceline(["digest", "again", "--requiem", ...model]),
      other(["run", "Go", ...replay]),
    ]);
    expect(full).toMatchObject({ code: 2, stderr: expect.stringMatching(/out is not empty/) });
    expect(unanswered).toMatchObject({ code: 1, stderr: expect.stringMatching(/requiem has no answer for main/) });
    expect([existsSync(join(root, "again", "digest.json")), paused.code]).toEqual([true, 3]);
    expect(await other(["resume", "--approve", "accept", ...replay])).toMatchObject({ code: 0, stdout: "first\n" });
    expect(readFileSync(join(elsewhere, "a.txt"), "utf8")).toMatch(/^new\nline 2 /);
  });

  test("`models` lists the catalog with what each model needs, and asks no server", async () => {
    const server = await modelServer({ replies: [] });
    const { fenceline } = user(plain({}).root);
    const env = { ANTHROPIC_API_KEY: "canary", ANTHROPIC_BASE_URL: server.url };
    const [all, ready, none] = await Promise.all(
      [[], ["sonnet", "--ready", "--json"], ["no-such-model"]].map((args) => fenceline(["models", ...args], { env })),
    );
    expect(all.stdout).toMatch(
      /^anthropic\/claude-sonnet-4-5 +\d+ tokens +ready$.*^openai\/gpt-4o +128000 tokens +needs OPENAI_API_KEY$/ms,
    );
    for (const line of ready.stdout.trim().split("\n"))
      expect(JSON.parse(line).selector).toMatch(/^anthropic\/.*sonnet/);
    expect(none).toMatchObject({ stdout: "", stderr: expect.stringMatching(/No model in the catalog matches/) });
    expect([...server.requests, ...server.lookups]).toEqual([]);
  });
});
