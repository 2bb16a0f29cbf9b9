import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { nodeFetch } from "../../src/adapters/net/node-fetch.ts";
import { models } from "../../src/adapters/providers/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { dataEvents, namedEvents, streamOf } from "../support/model-server.ts";
import { ask, delta, failureOf, once, serve, WIRES } from "./support.ts";

const HALF_EDIT = "```EDIT (a.ts) <1>\nconst a =";
const reply = (text: string, reasoning = "", cutOff = false) => ({ kind: "reply", text, reasoning, cutOff });

/** A model whose response body is exactly these pieces, with no socket to merge them. */
const fedBy = (spec: string, pieces: () => Iterable<Uint8Array>) => {
  const fetch = async () => ({
    status: 200,
    headers: new Headers(),
    body: (async function* () {
      yield* pieces();
    })(),
  });
  return unwrap(models({ env: {}, fetch }).resolve(spec, { baseUrl: "http://model.invalid/v1" }));
};

describe.each(WIRES)("%s wire", (wire) => {
  const spec = `${wire}/m`;

  test.each([
    ["our fetch", nodeFetch],
    ["the platform's fetch", globalThis.fetch],
  ])("streams text and reasoning apart through %s", async (_, fetch) => {
    const said = { text: "The answer, in several pieces: é😀", reasoning: "```sh\ntouch ran\n```" };
    const { provider, requests } = await serve(spec, [said], { fetch });
    const { outcome, streamed, accounting } = await ask(provider);

    expect(outcome).toEqual(reply(said.text, said.reasoning));
    expect(streamed).toEqual(said);
    expect(accounting).toMatchObject({ provider: wire, model: "m", outcome: "response", status: 200 });
    expect(requests).toMatchObject([{ system: "Be brief.", user: "Hello. Go on." }]);
    expect(requests[0].headers["content-length"]).toBe(String(Buffer.byteLength(requests[0].body)));
  });

  test("an untidy stream sent byte by byte gives the same reply", async () => {
    const untidy = streamOf(wire, { text: "é😀" })
      .filter((event) => !/"finish_reason":"stop"|message_delta/.test(event))
      .map((event) => `: hi\n${event}`.replace("data: ", "data:").replaceAll("\n", "\r\n"));
    const bytes = [...Buffer.from(untidy.join(""))].map((byte) => Uint8Array.of(byte));

    expect((await once(spec, { raw: bytes })).outcome).toEqual(reply("é😀"));
    expect((await ask(fedBy(spec, () => bytes))).outcome).toEqual(reply("é😀"));
  });

  test("the last event needs no blank line", async () => {
    const events = streamOf(wire, { text: "Done." }).filter((event) => !/"stop"|message_delta/.test(event));
    expect((await once(spec, { raw: events.join("").trimEnd() })).outcome).toEqual(reply("Done."));
  });

  test.each([
    ["error", /busy/],
    ["close", /connection failed|ended before/],
    ["end", /ended before/],
  ] as const)("half a reply and then %s is transient", async (fault, cause) => {
    const exchange = await once(spec, { text: HALF_EDIT, fault });
    expect(failureOf(exchange)).toMatchObject({ kind: "transient", problem: { detail: expect.stringMatching(cause) } });
    expect(exchange.accounting.usage?.outputTokens).toBeUndefined();
    expect(exchange.accounting.cost.kind).toBe("unknown");
  });

  test("an event that is not JSON spoils the reply", async () => {
    const raw = streamOf(wire, { text: HALF_EDIT }).toSpliced(2, 0, 'data: {"choices":[{"del\n\n');
    expect(failureOf(await once(spec, { raw })).kind).toBe("transient");
  });

  test("the output limit is reported as a cut", async () => {
    expect((await once(spec, { text: HALF_EDIT, finish: "length" })).outcome).toEqual(reply(HALF_EDIT, "", true));
  });

  test("a finish reason is enough, even if the socket then closes", async () => {
    const raw = streamOf(wire, { text: "Done." }).slice(0, -1);
    expect((await once(spec, { raw, fault: "close" })).outcome).toEqual(reply("Done."));
  });

  test("the end marker is enough, even if the server never ends its response", async () => {
    const raw = streamOf(wire, { text: "Done." });
    expect((await once(spec, { raw, fault: "hang" }, { timeoutMs: -1 })).outcome).toEqual(reply("Done."));
  });

  test("empty and reasoning-only completions are replies with no text", async () => {
    expect((await once(spec, "")).outcome).toEqual(reply(""));
    expect((await once(spec, { reasoning: "Hm." })).outcome).toEqual(reply("", "Hm."));
  });

  test("a refusal is fatal, and is still billed", async () => {
    const exchange = await once(spec, { text: HALF_EDIT, finish: "refusal", usage: { input: 9, output: 2 } });
    expect(failureOf(exchange)).toMatchObject({ kind: "fatal", problem: { title: "Model refused" } });
    expect(exchange.accounting.usage?.totalTokens).toBe(11);
  });

  test("the timeout measures silence, not the whole reply", async () => {
    const slow = { text: "x".repeat(16 * 30), pauseMs: 20 };
    expect((await once(spec, slow, { timeoutMs: 500 })).outcome).toEqual(reply(slow.text));
  });

  test.each([-1, 15 * 60_000, 2 ** 40])("a timeout of %d ms outlasts a short silence", async (timeoutMs) => {
    expect((await once(spec, { text: "Late.", delayMs: 30, pauseMs: 5 }, { timeoutMs })).outcome).toEqual(
      reply("Late."),
    );
  });

  test.each([
    ["before the headers", { delayMs: 60_000 }],
    ["between chunks", { text: HALF_EDIT, fault: "hang" as const }],
  ])("too long a silence %s is transient", async (_, silence) => {
    const { provider } = await serve(spec, [silence]);
    const { kind, problem } = failureOf(await ask(provider, { timeoutMs: 50 }));
    expect([kind, problem.detail]).toEqual(["transient", expect.stringContaining("nothing for 0.05 s")]);
  });

  test("an abort ends the request, and an aborted signal sends none", async () => {
    const { provider, requests } = await serve(spec, [{ text: HALF_EDIT, fault: "hang" }]);
    const controller = new AbortController();
    const request = { signal: controller.signal, onDelta: () => controller.abort(), timeoutMs: -1 };

    for (const exchange of [await ask(provider, request), await ask(provider, request)]) {
      expect(failureOf(exchange)).toMatchObject({ kind: "fatal", problem: { status: 499 } });
    }
    expect(requests).toHaveLength(1);
  });

  test.each([
    ["a web page", "<!doctype html><title>Home</title>", "fatal"],
    ["unrelated JSON", { hello: "world" }, "fatal"],
    ["an error", { error: { code: 503, message: "busy" } }, "transient"],
    ["nothing", "", "transient"],
    ["only a comment", ": waiting\n\n", "transient"],
  ])("a 200 that holds %s is no reply", async (_, body, kind) => {
    expect(failureOf(await once(spec, { status: 200, body })).kind).toBe(kind);
  });
});

describe("chat dialects", () => {
  const chat = (...events: unknown[]) => once("m", { raw: dataEvents(...events, "[DONE]") });
  const thought = "```sh\ntouch ran\n```";

  test.each([
    ["reasoning", { reasoning: thought }],
    ["reasoning_content", { reasoning_content: thought, content: null }],
    ["both fields", { reasoning: thought, reasoning_content: thought }],
    ["a thinking block", { content: [{ type: "thinking", thinking: [{ type: "text", text: thought }] }] }],
  ])("reasoning may come in %s", async (_, fields) => {
    const { outcome } = await chat(delta(fields), delta({ content: [{ type: "text", text: "Hi." }] }));
    expect(outcome).toEqual(reply("Hi.", thought));
  });

  test.each([
    ["finish reason error", dataEvents(delta({}, "error"))],
    ["a lack of resources", dataEvents(delta({}, "insufficient_system_resource"))],
    ["an error in the choice", dataEvents({ choices: [{ delta: {}, error: { message: "upstream" } }] })],
    ["Groq's error field", dataEvents({ x_groq: { error: "over capacity" } })],
    ["a flat error", dataEvents({ object: "error", message: "engine died" })],
    ["an error event of plain text", ["event: error\ndata: engine died\n\n"]],
    ["an error line", ['error: {"code":500,"message":"engine died"}\n\n']],
  ])("%s is transient, though the end marker follows", async (_, events) => {
    const raw = [...dataEvents(delta({ content: HALF_EDIT })), ...events, ...dataEvents("[DONE]")];
    expect(failureOf(await once("m", { raw })).kind).toBe("transient");
  });

  test("a refusal's words are quoted", async () => {
    const exchange = await chat(delta({ refusal: "Not " }), delta({ refusal: "that." }, "stop"));
    expect(failureOf(exchange).problem.detail).toBe("The model server declined to answer: Not that.");
  });

  test("a server that does not stream is understood", async () => {
    const body = { choices: [{ message: { content: "Hi." }, finish_reason: "stop" }] };
    expect((await once("m", { status: 200, body })).outcome).toEqual(reply("Hi."));
  });

  test("a character split between two events is streamed whole", async () => {
    const { deltas } = await chat(delta({ content: "a\ud83d" }), delta({ content: "\ude00b" }));
    expect(deltas).toEqual(["a", "😀b"]);
  });

  test("a stream that never ends is given up", async () => {
    const comment = Buffer.from(`: ${"x".repeat(2 ** 20)}\n`);
    const endless = fedBy("m", function* () {
      yield Buffer.from(dataEvents(delta({ content: "a" }))[0]);
      for (;;) yield comment;
    });
    expect(failureOf(await ask(endless)).problem.detail).toContain("more than 128 MiB");
  });
});

test("Anthropic's pings and signatures are passed over, and a full window is a cut", async () => {
  const raw = namedEvents(
    { type: "ping" },
    { type: "content_block_delta", delta: { type: "signature_delta", signature: "c2ln" } },
    { type: "content_block_delta", delta: { type: "text_delta", text: "Hi" } },
    { type: "message_delta", delta: { stop_reason: "model_context_window_exceeded" } },
  );
  expect((await once("anthropic/m", { raw })).outcome).toEqual(reply("Hi", "", true));
});

test.each([
  ["<think>```sh\ntouch ran\n```</think>\n\nAnswer", "Answer", "```sh\ntouch ran\n```"],
  ["\n <think>a < b </thin k</think>c</think>", "c</think>", "a < b </thin k"],
  ["<thinking>a</think>b</thinking>c", "c", "a</think>b"],
  ["<think>never closed</thi", "", "never closed</thi"],
  ["<think></think>", "", ""],
  ["Use <think>tags</think>.", "Use <think>tags</think>.", ""],
  ["  <thin>g", "  <thin>g", ""],
  [" <thi", " <thi", ""],
])("%j splits the same way wherever its chunks break", async (content, text, reasoning) => {
  const cuts = fc.array(fc.nat(content.length), { maxLength: 40 });
  const property = fc.asyncProperty(cuts, async (at) => {
    const ends = [...at, content.length].sort((a, b) => a - b);
    const events = ends.map((end, index) => delta({ content: content.slice(ends[index - 1] ?? 0, end) }));
    const { outcome, streamed } = await ask(
      fedBy("m", () => dataEvents(...events, "[DONE]").map((e) => Buffer.from(e))),
    );
    expect(outcome).toEqual(reply(text, reasoning));
    expect(streamed).toEqual({ text, reasoning });
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
