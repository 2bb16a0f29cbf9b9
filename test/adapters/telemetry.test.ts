import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  type ReadableSpan,
  SimpleSpanProcessor,
  type SpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import { scriptedModel } from "fenceline/testing";
import { expect, onTestFinished, test } from "vitest";
import { openTelemetry } from "../../src/adapters/telemetry/index.ts";
import { problem } from "../../src/core/contracts/result.ts";
import { answer, converse, op, project } from "../support/harness.ts";

function register(...others: SpanProcessor[]) {
  const exporter = new InMemorySpanExporter();
  const spanProcessors = [new SimpleSpanProcessor(exporter), ...others];
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  const spans = () => exporter.getFinishedSpans();
  return { spans, named: (name: string) => spans().filter((span) => span.name === name) };
}

const ms = ([seconds, nanoseconds]: [number, number]) => seconds * 1e3 + nanoseconds / 1e6;

/** The spans as an indented outline, less the turn that the engine opens a conversation with. */
function outline(spans: ReadableSpan[], parent?: string): string[] {
  return spans
    .filter((span) => span.parentSpanContext?.spanId === parent)
    .filter((span) => span.attributes["fenceline.turn.kind"] !== "initialization")
    .sort((a, b) => ms(a.startTime) - ms(b.startTime))
    .flatMap((span) => [
      `${span.name} ${span.attributes["fenceline.status"] ?? ""}`.trim(),
      ...outline(spans, span.spanContext().spanId).map((line) => `  ${line}`),
    ]);
}

const priced = (text: string) => ({
  text,
  usage: { inputTokens: 100, outputTokens: 7, inputTokenDetails: { cacheReadTokens: 60 } },
  cost: { kind: "estimated", amount: { amount: "0.1", currency: "USD" }, source: "a list" } as const,
});

test("a run nests under the host's span, with statuses, tokens and cost, and none of its text", async () => {
  const { spans, named } = register();
  const work = op("READ (private.txt)") + op("READ (private-absent.txt)") + op("EDIT (private.md)", "private words");
  const script = [priced(work + op("sh", "echo private; exit 3")), priced(op("NOTE", "private")), answer("private")];
  const { workspace } = await project({ "private.txt": "private\n" }, { model: scriptedModel(script) });
  await trace.getTracer("host").startActiveSpan("request", async (span) => {
    await workspace.run("A private task.", { onProposal: (proposal) => proposal.accept() }).result;
    span.end();
  });

  expect(outline(spans())).toEqual([
    "request",
    "  invoke_agent 200",
    "    turn 200",
    "      chat model 200",
    "      execute_tool READ 200",
    "      execute_tool READ 404",
    "      execute_tool EDIT 201",
    "      execute_tool sh 500",
    "    turn 200",
    "      chat model 200",
    "      execute_tool NOTE 200",
    "    turn 200",
    "      chat model 200",
    "      execute_tool KILL 200",
  ]);
  const [[loop], [call, , unpriced], [command]] = ["invoke_agent", "chat model", "execute_tool sh"].map(named);
  expect(loop.attributes).toMatchObject({
    "fenceline.worker": "main",
    "gen_ai.usage.input_tokens": 200,
    "gen_ai.usage.output_tokens": 14,
    "fenceline.cost.usd": 0.2,
  });
  expect(call.kind).toBe(SpanKind.CLIENT);
  expect(call.attributes).toMatchObject({
    "gen_ai.provider.name": "scripted",
    "gen_ai.request.model": "model",
    "gen_ai.usage.cache_read.input_tokens": 60,
    "gen_ai.response.finish_reasons": ["stop"],
    "fenceline.cost.usd": 0.1,
  });
  expect(Object.keys(unpriced.attributes).filter((name) => /usage|usd/.test(name))).toEqual([]);
  expect(command).toMatchObject({ status: { code: SpanStatusCode.ERROR }, attributes: { "process.exit.code": 3 } });
  expect(command.events.map(({ name }) => name)).toEqual(["proposed", "accept"]);
  const said = spans().map(({ name, attributes, events, status }) => [name, attributes, events, status]);
  expect(JSON.stringify(said)).not.toContain("private");
});

test("a child is under the operation that started it, and so are a BARE's calls", async () => {
  const { spans, named } = register();
  const main = [op("BARE", "One?") + op("BARE", "Two?") + op("WORK (worker://aide)", "Help.") + op("WAIT")];
  await converse({}, ({ worker }) => priced((worker === "main" && main.shift()) || answer()));

  expect(outline(spans()).slice(0, 12)).toEqual([
    "invoke_agent 200",
    "  turn 200",
    "    chat model 200",
    "    execute_tool BARE 200",
    "      chat model 200",
    "      chat model 200",
    "    execute_tool WORK 200",
    "      invoke_agent 200",
    "        turn 200",
    "          chat model 200",
    "          execute_tool KILL 200",
    "    execute_tool WAIT 202",
  ]);
  const tokens = named("invoke_agent").map(({ attributes }) => attributes["gen_ai.usage.input_tokens"]);
  expect(tokens).toEqual([100, 100 * named("chat model").length]);
});

test("a loop that stops ends its spans, and has new ones when it is resumed", async () => {
  const { spans } = register();
  const { workspace } = await converse({}, [op("EDIT (a.md)", "a"), answer()], { run: { proposals: "review" } });
  await workspace.resume({ onProposal: (proposal) => proposal.reject() }).result;

  expect(outline(spans()).slice(0, 7)).toEqual([
    "invoke_agent 202",
    "  turn 202",
    "    chat model 200",
    "    execute_tool EDIT 202",
    "invoke_agent 200",
    "  turn 200",
    "    execute_tool EDIT 400",
  ]);
});

test("a provider's refusal is an error of its call and of its loop", async () => {
  const { spans } = register();
  await converse({}, [{ failure: { kind: "fatal", problem: problem(401, "bad-key", "No.") } }]);
  const failed = spans().filter(({ status }) => status.code === SpanStatusCode.ERROR);
  expect(failed.map(({ name, attributes }) => [name, attributes["error.type"]])).toEqual([
    ["chat model", "urn:fenceline:bad-key"],
    ["invoke_agent", "urn:fenceline:bad-key"],
  ]);
});

test("a client's program is traced too", async () => {
  const { spans } = register();
  await (await project({ "a.txt": "a\n" })).one("READ (a.txt)");
  expect(outline(spans()).slice(0, 3)).toEqual(["program 200", "  turn 200", "    execute_tool READ 200"]);
});

test.each(["onStart", "onEnd"])("a span processor whose %s throws does not stop a run", async (hook) => {
  const quiet = { onStart() {}, onEnd() {}, async forceFlush() {}, async shutdown() {} };
  register({ ...quiet, [hook]: () => JSON.parse("") });
  expect((await converse({}, [answer()])).result.status).toBe(200);
});

test("with no provider registered, a loop has no observer and waits for nothing", () => {
  expect(openTelemetry({} as never)).toBeUndefined();
});
