import type { RequestAccounting } from "../contracts/accounting.ts";
import type { Problem } from "../contracts/result.ts";

export const EFFORTS = ["off", "adaptive", "low", "medium", "high"] as const;
/** How hard a model is asked to reason. */
export type Effort = (typeof EFFORTS)[number];

/** Text that is the same object for as long as it is unchanged, so a provider can keep its encoded bytes. */
export interface Part {
  readonly text: string;
}

/** A request to a model: a system message, and a user message made of the log's parts and then the tail. */
export interface Packet {
  system: Part;
  /** Never empty strings. Each holds the rows added between two requests. */
  log: readonly Part[];
  tail: string;
}

/** One request to a provider. */
export interface ModelRequest {
  packet: Packet;
  /** The same for every request of one conversation. */
  cacheKey: string;
  effort: Effort;
  /** Absent when neither the window nor the model's output limit is known. */
  maxOutputTokens?: number;
  /** How long the server may stay silent; -1 is for ever. */
  timeoutMs: number;
  signal: AbortSignal;
  /** Streamed text, never empty. */
  onDelta(channel: "text" | "reasoning", delta: string): void;
}

/** What a model answered. */
export interface Reply {
  kind: "reply";
  text: string;
  reasoning: string;
  /** The output limit ended it. */
  cutOff: boolean;
}

/** Why a request got no reply. Its `kind` decides whether the engine tries again. */
export interface ProviderFailure {
  /**
   * `transient`: the same request may work later (network, rate limit, overload, silence, a broken stream).
   * `unreachable`: no connection was made. `quota`: credit is spent. `overflow`: the prompt does not fit the window,
   * or the server cut it. `fatal`: a wrong key, an unknown model, a refusal, or the request was aborted.
   */
  kind: "transient" | "unreachable" | "quota" | "overflow" | "fatal";
  problem: Problem;
  retryAfterMs?: number;
  /** The window in tokens, where an overflow reveals it. */
  contextWindow?: number;
}

/** One physical request and what came of it. */
export interface Exchange {
  outcome: Reply | ProviderFailure;
  accounting: RequestAccounting;
}

/** In tokens; absent where unknown. */
export interface ModelLimits {
  contextWindow?: number;
  outputLimit?: number;
}

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
}

/** A model. It makes one request a call, never retries and never throws: the engine owns recovery. */
export interface Provider {
  readonly provider: string;
  readonly model: string;
  /** For the operator's policy to choose by. `local` is this machine or its private network. */
  readonly location?: "local" | "remote";
  /** The model's size, for policy to choose by. */
  readonly parameters?: number;
  /** Its list prices, where they are known. A limit on cost is then kept before a request, and not after it. */
  prices?(): Promise<Prices | undefined>;
  /** Asked before every turn, so anything looked up is remembered. */
  limits(): Promise<ModelLimits>;
  /** Makes one request. Retrying is the engine's job, and a failure is an outcome, not an exception. */
  generate(request: ModelRequest): Promise<Exchange>;
}

/** A server that speaks OpenAI chat completions. */
export interface Endpoint {
  /** The model's name, as the server knows it. */
  name: string;
  /** Ends in `/v1` or the like. */
  baseUrl: string;
  apiKey?: string;
  contextWindow?: number;
  /** Default: by its address. */
  location?: "local" | "remote";
  /** Default: by its name, such as `qwen3:8b`. */
  parameters?: number;
  price?: Prices;
}
