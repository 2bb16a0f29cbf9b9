import { join } from "node:path";
import { scriptedModel } from "fenceline/testing";
import { describe, expect, test } from "vitest";
import { answer, op, outcomes, project, testEngine } from "../support/harness.ts";
import { type ModelServerOptions, modelServer, type Reply } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { digestOf, kindOf, plain, play, prose, served, WIRES, watch } from "./support.ts";

const TREE = { "a.txt": prose(400) };
const BUSY: Reply = { status: 503, body: "Busy" };
const NO_CREDIT: Reply = { status: 402, body: "Pay" };
const readLine = (index: number) => op(`READ (a.txt) <${index + 1}>`);

async function endpoint(name: string, replies: ModelServerOptions["replies"], more = {}) {
  const server = await modelServer({ replies });
  return { ...server, spec: { name, baseUrl: server.url, ...more } };
}

describe("choosing a model", () => {
  test("an alias can stand for the engine's model or a run's", async () => {
    const [fast, wise] = [await endpoint("small", () => answer("fast")), await endpoint("large", () => answer("wise"))];
    const { workspace } = await project(
      {},
      plain(TREE, { model: "fast", aliases: { fast: fast.spec, wise: wise.spec } }),
    );
    const results = [await workspace.run("One.").result, await workspace.run("Two.", { model: "wise" }).result];
    expect(results.map(({ content }) => content)).toEqual(["fast", "wise"]);
    expect(wise.requests[0]).toMatchObject({ json: { model: "large" }, user: expect.stringContaining("1:One.") });
    expect(kindOf((await workspace.run("Three.", { model: "slow" }).result).problem)).toBe("unknown-provider");
    expect(await workspace.loops()).toHaveLength(2);
  });

  test.each(WIRES)("effort reaches the %s wire, and a run's wins over the setting", async (wire) => {
    const { start, requests } = await served(TREE, { wire, replies: () => answer(), settings: { effort: "low" } });
    for (const effort of [undefined, "high"] as const) await start({ effort }).result;
    const sent = requests.map(({ json }) => json.reasoning_effort ?? json.thinking.budget_tokens);
    expect(sent).toEqual(wire === "openai" ? ["low", "high"] : [2048, 16_000]);
  });

  test("BAREs go to the child model side by side, with nothing but their text, and are never run", async () => {
    let release = () => {};
    const bothAsked = new Promise<void>((resolve) => {
      release = resolve;
    });
    const child = await endpoint("small", async ({ user }) => {
      if (user === "Fail.") return { status: 400, body: "No" };
      if (user === "Second?") release();
      await bothAsked;
      return user === "Second?" ? op("EDIT (made.txt)", "x") : "First.";
    });
    const asks = op("BARE (b.txt)", "First?") + op("BARE", "Fail.") + op("BARE", "Second?");
    const { turn, result, read } = await play({ "b.txt": "text" }, [asks, answer()], {
      settings: { childModel: child.spec },
    });
    expect(child.requests.map(({ user }) => user).sort()).toEqual(["Fail.", "Second?", "text\n\nFirst?"]);
    expect([outcomes(turn(2)), turn(2)[0].body?.text]).toEqual([["BARE 200", "BARE 400", "BARE 200"], "First."]);
    expect([result.status, result.usage.requests.length]).toEqual([200, 5]);
    expect(() => read("made.txt")).toThrow();
  });
});

describe("recovery", () => {
  test("the wait doubles up to twelve times the first, and starts again after an answer", async () => {
    const replies = [...Array(6).fill(BUSY), readLine(0), BUSY, answer()];
    const asked: number[] = [];
    const { start } = await served(TREE, {
      replies: (_, index) => replies[asked.push(Date.now()) && index],
      settings: { providerBackoffMs: 10 },
    });
    const { result, notices } = await watch(start());
    const waits = notices.flatMap(({ waitMs }) => waitMs ?? []);
    expect([result.status, waits]).toEqual([200, [10, 20, 40, 80, 120, 120, 10]]);
    expect(asked[6] - asked[0]).toBeGreaterThan(380);
  });

  test("an outage that outlasts providerRecoveryMs parks the loop, and a prompt carries it on", async () => {
    let isDown = true;
    const { start, workspace, requests } = await served(TREE, {
      replies: () => (isDown ? BUSY : answer()),
      settings: { providerRecoveryMs: 40, maxTurns: 1 },
    });
    expect(await start().result).toMatchObject({
      status: 202,
      reason: { status: 503, detail: expect.stringMatching(/Busy/) },
    });
    isDown = false;
    expect((await workspace.run("And be brief.").result).status).toBe(200);
    expect(requests.at(-1)?.user).toMatch(/1:Do the task\..*1:And be brief\./s);
    expect(await workspace.loops()).toHaveLength(1);
  });

  test("no connection parks at once if the model has never answered, and is waited out if it has", async () => {
    const problem = { type: "test", title: "Down", status: 503, detail: "Refused." };
    const down = { failure: { kind: "unreachable", problem } } as const;
    const script = [down, op("BARE", "Why?"), down, "Because.", down, answer()];
    const { result, workspace, model } = await play(TREE, script, { settings: { providerBackoffMs: 1 } });
    expect([result.status, model.packets.length]).toEqual([202, 1]);
    expect((await workspace.resume().result).status).toBe(200);
    expect(model.packets.at(-1)?.user).toContain("1:Because.");
  });

  test("a provider that throws ends the loop, and the workspace goes on working", async () => {
    const { result, workspace } = await play(TREE, [() => Promise.reject(new Error("Oops.")), answer()]);
    expect(result).toMatchObject({ status: 502, problem: { detail: expect.stringMatching(/Oops/) } });
    expect((await workspace.run("Again.").result).status).toBe(200);
  });
});

describe("resuming in another process", () => {
  async function parked(first: object, env = {}) {
    const [storage, { root, settings }] = [join(scratch(), "agent.db"), plain(TREE)];
    const open = async (given: object) => {
      const engine = await testEngine({ storage, env, settings: { ...settings, ...given } });
      return { engine, workspace: await engine.workspace({ root, name: "shop" }) };
    };
    const { engine, workspace } = await open(first);
    expect((await workspace.run("Go.").result).status).toBe(202);
    const digest = JSON.stringify(await digestOf(engine));
    await engine.close();
    const resume = async (given: object) => {
      const { engine, workspace } = await open(given);
      return workspace.resume().result.finally(() => engine.close());
    };
    return { resume, digest };
  }

  test.each([
    ["nothing", {}],
    ["only the model's name", { model: "vllm/local" }],
    ["another model", { model: "vllm/other" }],
  ])("with %s given, the loop goes on with its own model at its own address", async (_name, given) => {
    const [own, other] = [await endpoint("local", [NO_CREDIT, answer()]), await endpoint("local", [])];
    const { resume } = await parked({ model: "vllm/local", baseUrl: own.url }, { VLLM_BASE_URL: other.url });
    expect((await resume(given)).status).toBe(200);
    expect([own.requests[1].body, other.requests]).toEqual([own.requests[0].body, []]);
  });

  test("a new address or window replaces the old one", async () => {
    const [wrong, right] = [await endpoint("local", [NO_CREDIT]), await endpoint("local", [answer()])];
    const { resume } = await parked({ model: "local", baseUrl: wrong.url, policy: prose(2000) });
    expect((await resume({ baseUrl: right.url, contextWindow: 16_000 })).status).toBe(200);
    expect(right.requests[0].user).toContain("tokensActiveMax: 12000");
  });

  test.each([
    ["an API key", (url: string) => ({ model: { name: "local", baseUrl: url, apiKey: "canary" } })],
    ["a key in the URL", (url: string) => ({ model: "local", baseUrl: `${url}?key=canary` })],
  ])("%s is not stored, so the loop waits until it is given again", async (_name, settingsFor) => {
    const { url, requests } = await endpoint("local", [NO_CREDIT, answer()]);
    const { resume, digest } = await parked(settingsFor(url));
    expect(digest).not.toContain("canary");
    expect([kindOf((await resume({})).problem), requests.length]).toEqual(["other-model", 1]);
    expect((await resume(settingsFor(url))).status).toBe(200);
  });
});

describe("fallbacks", () => {
  async function withFallbacks(replies: ModelServerOptions["replies"], fallbacks: { spec: object }[], settings = {}) {
    const { start, requests } = await served(TREE, {
      wire: "anthropic",
      replies,
      settings: { fallbacks: fallbacks.map(({ spec }) => spec), ...settings },
    });
    return { requests, ...(await watch(start())) };
  }

  test("are tried in order with the same packet, and the one that works is kept while the others rest", async () => {
    const [second, third] = [await endpoint("second", [NO_CREDIT]), await endpoint("third", [readLine(0), answer()])];
    const { result, notices, requests } = await withFallbacks([BUSY], [second, third], { providerBackoffMs: 60_000 });
    expect(result.usage.requests.map(({ model }) => model)).toEqual(["claude-sonnet-4-5", "second", "third", "third"]);
    expect([result.status, third.requests[0].user]).toEqual([200, requests[0].user]);
    expect(notices.map(({ message }) => message)).toEqual([
      expect.stringMatching(/Busy.*Trying \S+second/),
      expect.stringMatching(/Pay.*Trying \S+third/),
    ]);
  });

  test("give way to the loop's own model once it has rested", async () => {
    const spare = await endpoint("spare", [{ text: readLine(0), delayMs: 30 }]);
    const { result } = await withFallbacks([BUSY, answer("own")], [spare]);
    expect(result.content).toBe("own");
  });

  test("each keep their own time: a wait is honoured, and a refusal is not asked for again", async () => {
    const broken = await endpoint("broken", () => ({ status: 401, body: "No" }));
    const small = await endpoint("small", () => ({ status: 400, body: "context_length_exceeded" }));
    const flaky = await endpoint("flaky", [BUSY, BUSY, BUSY, answer()]);
    const wait = { status: 429, headers: { "retry-after": "600" } };
    const { result, requests } = await withFallbacks(() => wait, [broken, small, flaky]);
    expect(result.status).toBe(200);
    expect([requests, broken.requests, small.requests].map(({ length }) => length)).toEqual([1, 1, 1]);
  });

  test("are passed over if the packet does not fit them, and the reason for parking is the model's own", async () => {
    const [tiny, broke] = [await endpoint("tiny", [], { contextWindow: 2000 }), await endpoint("broke", [NO_CREDIT])];
    const { result } = await withFallbacks([BUSY], [tiny, broke], { providerRecoveryMs: 0 });
    expect([result.status, result.reason?.status, tiny.requests.length, broke.requests.length]).toEqual([
      202, 503, 0, 1,
    ]);
  });

  test("do not hide a wrong key", async () => {
    const spare = await endpoint("spare", []);
    const { result } = await withFallbacks([{ status: 401, body: "No" }], [spare]);
    expect([result.status, spare.requests]).toEqual([401, []]);
  });

  test("that cannot be used are reported before any request", async () => {
    const model = scriptedModel([]);
    const { workspace } = await project({}, { ...plain(TREE, { fallbacks: ["acme/x"] }), model });
    expect([kindOf((await workspace.run("Go.").result).problem), model.packets]).toEqual(["unknown-provider", []]);
  });
});
