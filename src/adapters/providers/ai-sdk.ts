/// <reference lib="es2024.string" />
import { parseJson } from "../../core/contracts/json.ts";
import { FencelineError, messageOf, problem } from "../../core/contracts/result.ts";
import type { Effort, ModelLimits, ModelRequest, Provider, ProviderFailure } from "../../core/ports/provider.ts";
import { attempt, type Reading, type Watch } from "./attempt.ts";
import { billed } from "./bill.ts";
import { disconnected, failure, interrupted, type Peer, quote, sentence } from "./failures.ts";
import { isClaude } from "./families.ts";
import { at, countAt, textAt } from "./fields.ts";
import { type Block, type CacheMarks, cacheMarks, hasText, userParts } from "./layout.ts";
import { offlineLimits } from "./limits.ts";
import { rejected } from "./rejections.ts";
import { PROVIDERS } from "./table.ts";

type Json = null | string | number | boolean | Json[] | { [key: string]: Json | undefined };
type ProviderOptions = Record<string, Record<string, Json | undefined>>;
type TextPart = { type: "text"; text: string; providerOptions?: ProviderOptions };
type Message =
  { role: "system"; content: string; providerOptions?: ProviderOptions } | { role: "user"; content: TextPart[] };

/** As much of an AI SDK language model, specification v3, as the bridge uses. */
export interface AiSdkModel {
  readonly specificationVersion: "v3";
  readonly provider: string;
  readonly modelId: string;
  readonly doStream: (options: {
    prompt: Message[];
    maxOutputTokens?: number;
    abortSignal: AbortSignal;
    providerOptions?: ProviderOptions;
  }) => PromiseLike<{ stream: ReadableStream<unknown> }>;
}

/** What an AI SDK model cannot say of itself, and what to send along with each request. */
export interface AiSdkOptions extends ModelLimits {
  /** Passed to the model. The specification has no field for effort, so a function can say how this model takes it. */
  providerOptions?: ProviderOptions | ((effort: Effort) => ProviderOptions | undefined);
  /** Text to keep out of error messages, such as the model's key. */
  secrets?: readonly string[];
}

/** Each provider package reads its own entry and ignores the rest. */
const CACHE_MARK: ProviderOptions = {
  anthropic: { cacheControl: { type: "ephemeral" } },
  openrouter: { cacheControl: { type: "ephemeral" } },
};

function promptOf({ packet }: ModelRequest, marks: CacheMarks | undefined): Message[] {
  const toPart = ({ part, marked }: Block): TextPart => ({
    type: "text",
    text: part.text.toWellFormed(),
    providerOptions: marked ? CACHE_MARK : undefined,
  });
  const joined = (): Block => ({
    part: {
      text: userParts(packet)
        .map(({ text }) => text)
        .join(""),
    },
    marked: false,
  });
  const user: Message = { role: "user", content: (marks?.blocks(packet) ?? [joined()]).map(toPart) };
  if (!hasText(packet.system.text)) return [user];
  return [{ role: "system", content: packet.system.text.toWellFormed(), providerOptions: marks && CACHE_MARK }, user];
}

/** What a model throws or streams as an error: a failed HTTP call, the server's own error, or a fault of its own. */
function failureOf(peer: Peer, error: unknown): ProviderFailure {
  const status = countAt(error, "statusCode");
  if (status !== undefined && status >= 300) {
    const text = textAt(error, "responseBody") ?? messageOf(error);
    const header = (name: string): string | undefined => textAt(error, "responseHeaders", name);
    return rejected(peer, { status, header, body: parseJson(text) ?? text });
  }
  if (!(error instanceof Error)) return rejected(peer, { body: error });
  if (!/^AI_(?:Load|NoSuch|Unsupported|InvalidArgument|InvalidPrompt)/.test(error.name))
    return disconnected(peer, error);
  const detail = sentence(`${peer.name} could not make the request`, quote(peer, error.message));
  return failure("fatal", 400, "model-misconfigured", detail, "Check the options that the model was created with.");
}

function readFinish(part: unknown, reading: Reading): void {
  const input = at(part, "usage", "inputTokens");
  const output = at(part, "usage", "outputTokens");
  reading.tokens = {
    input: countAt(input, "total"),
    cacheRead: countAt(input, "cacheRead"),
    cacheWrite: countAt(input, "cacheWrite"),
    output: countAt(output, "total"),
    reasoning: countAt(output, "reasoning"),
  };
  const reason = textAt(part, "finishReason", "unified");
  const raw = textAt(part, "finishReason", "raw");
  if (reason === "content-filter") reading.refusal = "";
  if (reason === "error") reading.failure = interrupted(reading.peer, "the model reported an error");
  // A provider package makes up a finish for a stream that just stopped; then it has no reason of the server's.
  else if (reason !== "other" || raw) reading.finish = reason === "length" ? "cut-off" : "whole";
}

function readPart(part: unknown, reading: Reading): void {
  const type = at(part, "type");
  if (type === "text-delta") reading.transcript.write(textAt(part, "delta"));
  else if (type === "reasoning-delta") reading.transcript.reason(textAt(part, "delta"));
  else if (type === "finish") readFinish(part, reading);
  else if (type === "error") reading.failure = failureOf(reading.peer, at(part, "error"));
}

/** Any AI SDK language model as a provider. Throws a `FencelineError` if it is of another specification version. */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Provider {
  if (model.specificationVersion !== "v3") {
    const recovery = "Pass a model object from a provider package for AI SDK 6.";
    throw new FencelineError(problem(400, "unsupported-model", "This is not a v3 language model.", { recovery }));
  }
  const { modelId } = model;
  // Such as `google.generative-ai`.
  const [provider = ""] = model.provider.split(".");
  const catalog = PROVIDERS.find((row) => row.id === provider || row.catalog === provider)?.catalog;
  const keyAdvice = "Check the key that the model was created with.";
  const peer: Peer = { name: `The ${provider} provider`, model: modelId, keyAdvice, secrets: options.secrets };
  const marks = isClaude(modelId) ? cacheMarks() : undefined;
  let limits: Promise<ModelLimits> | undefined;

  async function call(request: ModelRequest, reading: Reading, watch: Watch): Promise<void> {
    const { providerOptions } = options;
    try {
      const { stream } = await model.doStream({
        prompt: promptOf(request, marks),
        maxOutputTokens: request.maxOutputTokens,
        abortSignal: watch.signal,
        providerOptions: typeof providerOptions === "function" ? providerOptions(request.effort) : providerOptions,
      });
      for await (const part of stream) {
        watch.heard();
        readPart(part, reading);
        if (reading.failure || watch.signal.aborted) return;
      }
    } catch (error) {
      if (watch.signal.aborted || reading.failure) return;
      reading.status = countAt(error, "statusCode");
      reading.failure = failureOf(peer, error);
    }
  }

  return {
    provider,
    model: modelId,
    limits() {
      limits ??= offlineLimits(catalog, modelId, options);
      return limits;
    },
    async generate(request) {
      const { outcome, reading } = await attempt(request, peer, (...progress) => call(request, ...progress));
      if (outcome.kind === "reply") marks?.stored(request.packet);
      return billed({ provider, model: modelId, catalog }, outcome, reading);
    },
  };
}
