import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ask, failureOf, once, part, serve, WIRES } from "./support.ts";

const system = part("System.");
const [a, b, c, d, e] = ["a", "b", "c", "d", "e"].map(part);

type Block = { text: string } & Record<string, unknown>;
const marked = (blocks: Block[], field: string) => blocks.filter((block) => field in block).map(({ text }) => text);

describe.each(["anthropic/claude-sonnet-5", "openrouter/anthropic/claude-sonnet-5"])("cache markers for %s", (spec) => {
  async function conversation(replies?: Parameters<typeof serve>[1]) {
    const { provider, requests } = await serve(spec, replies);
    return async (...log: { text: string }[]) => {
      await ask(provider, { packet: { system, log, tail: "tail" } });
      const { json } = requests[requests.length - 1];
      const user = json.messages.at(-1).content;
      expect(user.map(({ text }: Block) => text)).toEqual([...log.map(({ text }) => text), "tail"]);
      expect(json).not.toHaveProperty("cache_control");
      return marked([...(json.system ?? json.messages[0].content), ...user], "cache_control");
    };
  }

  test("go on the system block, the previous request's last part and the newest", async () => {
    const send = await conversation();
    expect(await send()).toEqual(["System."]);
    expect(await send(a)).toEqual(["System.", "a"]);
    expect(await send(a, b)).toEqual(["System.", "a", "b"]);
    expect(await send(a, b, c)).toEqual(["System.", "b", "c"]);
  });

  test("after an edit or a removal, also go on the last unchanged part", async () => {
    const send = await conversation();
    await send(a, b, c, d);
    expect(await send(a, part("B"), c, d, e)).toEqual(["System.", "a", "d", "e"]);
    await send(a, b, c, d, e);
    expect(await send(a, b, d, e, part("f"))).toEqual(["System.", "b", "e", "f"]);
  });

  test("stay put when a failed request is sent again", async () => {
    const send = await conversation(["Hi.", { status: 529 }, "Hi."]);
    await send(a, b, c, d);
    const edited = [a, part("B"), c, d, e];
    expect([await send(...edited), await send(...edited)]).toEqual(Array(2).fill(["System.", "a", "d", "e"]));
  });
});

test.each(["openai/gpt-5.6", "openai/gpt-6-sol", "openrouter/openai/gpt-5.10"])(
  "%s marks the system part and every log part",
  async (spec) => {
    const { json } = (await once(spec, "Hi.", { packet: { system, log: [a, b, c], tail: "tail" } })).sent;
    const blocks = json.messages.flatMap(({ content }: { content: Block[] }) => content);
    expect(marked(blocks, "prompt_cache_breakpoint")).toEqual(["System.", "a", "b", "c"]);
    expect(blocks.at(-1)).toEqual({ type: "text", text: "tail" });
    expect(json.prompt_cache_options).toEqual({ mode: "explicit" });
  },
);

const usage = { stream_options: { include_usage: true } };
test.each([
  ["openai/gpt-5.5", { ...usage, max_completion_tokens: 500, prompt_cache_key: "conversation-1" }],
  ["openai/gpt-5-2025-08-07", { ...usage, max_completion_tokens: 500, prompt_cache_key: "conversation-1" }],
  [
    "openrouter/qwen/qwen3",
    {
      ...usage,
      max_completion_tokens: 500,
      session_id: "conversation-1",
      plugins: [{ id: "context-compression", enabled: false }],
    },
  ],
  ["gemini/m", { ...usage, max_tokens: 500 }],
  ["deepseek/m", { ...usage, max_tokens: 500 }],
  ["xai/m", { ...usage, max_completion_tokens: 500 }],
  ["groq/m", { max_completion_tokens: 500 }],
  ["mistral/m", { max_tokens: 500, prompt_cache_key: "conversation-1" }],
  ["ollama/m", { ...usage, max_tokens: 500 }],
  ["llamacpp/m", { ...usage, max_tokens: 500 }],
  ["vllm/m", { ...usage, max_tokens: 500 }],
  ["lmstudio/m", { ...usage, max_tokens: 500 }],
  ["custom/gpt-6-sol", { ...usage, max_tokens: 500 }],
])("%s is sent two plain strings and only the fields it takes", async (spec, fields) => {
  const { sent } = await once(spec, "Hi.", { packet: { system, log: [a, b], tail: "!" }, maxOutputTokens: 500 });
  const messages = [
    { role: "system", content: "System." },
    { role: "user", content: "ab!" },
  ];
  expect(sent.json).toEqual({ model: expect.any(String), messages, stream: true, ...fields });
});

test("the conversation's key stays text in a header", async () => {
  const { sent } = await once("xai/m", "Hi.", { cacheKey: "é\r\nx-other: 1" });
  expect(sent.headers["x-grok-conv-id"]).toBe("___x-other:_1");
});

const adaptive = { type: "adaptive", display: "summarized" };
test.each([
  ["openai/m", "adaptive", {}],
  ["openai/m", "off", { reasoning_effort: "none" }],
  ["openai/m", "high", { reasoning_effort: "high" }],
  ["deepseek/m", "off", { thinking: { type: "disabled" } }],
  ["vllm/m", "off", { chat_template_kwargs: { enable_thinking: false } }],
  ["groq/openai/gpt-oss-20b", "off", { reasoning_effort: "low" }],
  ["gemini/gemini-2.5-flash", "off", { reasoning_effort: "none" }],
  ["gemini/gemini-3-pro", "off", { reasoning_effort: "low" }],
  ["anthropic/claude-sonnet-5", "off", { thinking: { type: "disabled" } }],
  ["anthropic/claude-sonnet-5", "adaptive", { thinking: adaptive }],
  ["anthropic/claude-opus-4-6", "low", { thinking: adaptive, output_config: { effort: "low" } }],
  ["anthropic/claude-sonnet-4-5", "adaptive", {}],
  ["anthropic/claude-sonnet-4-5", "low", { thinking: { type: "enabled", budget_tokens: 2048 } }],
  ["anthropic/claude-sonnet-4-20250514", "high", { thinking: { type: "enabled", budget_tokens: 5000 } }],
])("%s takes effort %s as %j", async (spec, effort, expected) => {
  const { json } = (await once(spec, "Hi.", { effort, maxOutputTokens: 10_000 })).sent;
  const { reasoning_effort, thinking, output_config, chat_template_kwargs } = json;
  expect({ reasoning_effort, thinking, output_config, chat_template_kwargs }).toEqual(expected);
});

test("Anthropic is always sent its version and an output limit", async () => {
  const { sent } = await once("anthropic/m", "Hi.");
  expect([sent.headers["anthropic-version"], sent.json.max_tokens]).toEqual(["2026-10-21", 32_000]);
});

describe.each([...WIRES.map((wire) => `${wire}/m`), "openai/gpt-5.6"])("%s", (spec) => {
  test("any text arrives as it was, but for lone surrogates", async () => {
    const { provider, requests } = await serve(spec);
    const awkward = fc.constantFrom('"', "\\", "\n", "\0", "😀", "\ud800", "\udc00", '"\\ud800"', "\u2028", "$&");
    const text = fc.array(awkward).map((pieces) => `x${pieces.join("")}`);
    const property = fc.asyncProperty(text, fc.array(text), text, async (rules, rows, tail) => {
      await ask(provider, { packet: { system: part(rules), log: rows.map(part), tail }, cacheKey: tail });
      const user = [...rows, tail].join("").toWellFormed();
      expect(requests.at(-1)).toMatchObject({ system: rules.toWellFormed(), user });
    });
    await fc.assert(property, { seed: 1, numRuns: 20 });
  });

  test("output that was cut inside a character leaves no lone surrogate", async () => {
    const cut = `x${"😀".repeat(50_000)}`.slice(0, 50_000);
    const { sent } = await once(spec, "Hi.", { packet: { system, log: [part(cut)], tail: "" } });
    expect(sent.user).toBe(`${cut.slice(0, -1)}\ufffd`);
  });

  test("no message or block is empty", async () => {
    const { sent } = await once(spec, "Hi.", { packet: { system: part(""), log: [a, part("\n"), b], tail: "" } });
    expect(sent.json.messages).toHaveLength(1);
    expect(sent.body).not.toMatch(/"system"|"(?:text|content)":"(?:\\n)?"/);

    const { provider, requests } = await serve(spec);
    expect(failureOf(await ask(provider, { packet: { system, log: [], tail: " " } })).kind).toBe("fatal");
    expect(requests).toEqual([]);
  });
});

test("a request repeats the bytes of the one before, up to its tail", async () => {
  const { provider, requests } = await serve("m");
  await ask(provider, { packet: { system, log: [a], tail: "<tail>" }, maxOutputTokens: 5 });
  await ask(provider, { packet: { system, log: [a, b], tail: "<tail>" }, maxOutputTokens: 6 });
  const [first, second] = requests.map(({ body }) => body.split("<tail>")[0]);
  expect(second).toBe(`${first}b`);
});
