import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { answer, op, testEngine } from "../support/harness.ts";
import { dataEvents } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { costing, digestOf, play, served, WIRES, watch } from "./support.ts";

const TREE = { "a.txt": "one\n" };
const READ = op("READ (a.txt)");

describe.each(WIRES)("on the %s wire", (wire) => {
  test("every request is on the bill, priced exactly, and a failed one is unknown rather than free", async () => {
    const usage = { input: 1001, cached: 800, output: 3 };
    const replies = [{ text: READ, usage }, { status: 503 }, { text: answer(), usage }];
    const { start, workspace, engine } = await served(TREE, { wire, replies });
    const { result, events } = await watch(start());
    // Dollars a million tokens, fresh, cached and out: 2.5, 1.25 and 10; or 3, 0.3 and 15.
    const costUsd = wire === "openai" ? "0.003065" : "0.001776";
    expect(result.usage).toMatchObject({
      inputTokens: 2002,
      outputTokens: 6,
      inputTokenDetails: { noCacheTokens: 402, cacheReadTokens: 1600 },
      costUsd,
      requests: ["estimated", "unknown", "estimated"].map((kind) => ({ cost: { kind } })),
    });

    const files = await digestOf(engine);
    expect(events.flatMap((event) => (event.type === "response" ? event.accounting : []))).toEqual(
      result.usage.requests,
    );
    expect((await workspace.loops())[0].usage).toEqual(result.usage);
    expect(JSON.parse(files["digest.json"]).usage).toEqual(result.usage);
    expect(files["digest.md"]).toContain(
      `3 requests; 2002 tokens in (1600 cached), 6 out; $${costUsd} estimated, unknown for 1 request.`,
    );
  });

  test("usage that was never reported is absent, and a total says what it leaves out", async () => {
    const replies = [
      { text: answer(), usage: null },
      { text: answer(), usage: { input: 100, output: 3 } },
    ];
    const { start, engine } = await served(TREE, { wire, replies });
    const { requests, ...totals } = (await start().result).usage;
    expect([totals, requests[0].usage, requests[0].cost.kind]).toEqual([{ costUsd: null }, undefined, "unknown"]);
    await start().result;
    expect((await digestOf(engine))["digest.md"]).toContain("100 tokens in, 3 out, unknown for 1 request; $");
  });
});

test("usage that runs along with the stream is counted once, and a stated charge is taken as it is", async () => {
  const pieces = ["```KILL\n", "done\n", "```"].map((content, index) => ({
    choices: [{ index: 0, delta: { content } }],
    usage: { completion_tokens: index + 1 },
  }));
  const usage = { prompt_tokens: 100, completion_tokens: 3, prompt_tokens_details: { cached_tokens: 80 }, cost: 1e-7 };
  const replies = [{ raw: dataEvents(...pieces, { choices: [], usage }, "[DONE]") }];
  const { start } = await served(TREE, { replies, settings: { model: "openrouter/acme/x", contextWindow: 32_000 } });
  expect((await start().result).usage).toMatchObject({
    outputTokens: 3,
    inputTokenDetails: { noCacheTokens: 20, cacheReadTokens: 80 },
    costUsd: "0.0000001",
    requests: [{ cost: { kind: "charged" } }],
  });
});

test("a child's requests are on its parent's bill, and in the digest once", async () => {
  const { result, engine } = await play(TREE, ({ worker }, index) =>
    costing(index === 0 ? op("WORK (worker://ann)", "Help.") + op("WAIT") : answer(), worker === "ann" ? "0.2" : "0.1"),
  );
  expect([result.usage.costUsd, JSON.parse((await digestOf(engine))["digest.json"]).usage.costUsd]).toEqual([
    "0.4",
    "0.4",
  ]);
});

test("another currency is never added to dollars", async () => {
  const inEuros = (text: string, usdEquivalent?: string) => ({
    text,
    cost: { kind: "charged", amount: { amount: "7", currency: "EUR" }, source: "test", usdEquivalent } as const,
  });
  const { result, engine } = await play(TREE, [inEuros(READ), inEuros(answer(), "8")]);
  expect(result.usage.costUsd).toBe("8");
  expect((await digestOf(engine))["digest.md"]).toContain("$8 charged, unknown for 1 request");
});

test("figures that make no sense are unknown, and do not damage the journal", async () => {
  const storage = join(scratch(), "agent.db");
  const script = [{ text: READ, usage: { inputTokens: 12.5 } }, costing(answer(), "free")];
  const { result, engine, workspace } = await play(TREE, script, { storage });
  await engine.close();
  const [loop] = await (
    await (await testEngine({ storage, settings: engine.settings })).workspace({ name: workspace.name })
  ).loops();
  expect([result.status, loop.usage.costUsd, loop.usage.inputTokens]).toEqual([200, null, undefined]);
  expect(loop.usage.requests[0].cost).toEqual({
    kind: "unknown",
    reason: expect.stringContaining("usage.inputTokens"),
  });
});
