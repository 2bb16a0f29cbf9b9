// All that a span can say. Targets, bodies and a problem's detail are left out, since each may quote private text.
import type { Attributes } from "@opentelemetry/api";
import { billOf } from "../../core/accounting/bill.ts";
import type { RequestAccounting } from "../../core/contracts/accounting.ts";
import type { Problem } from "../../core/contracts/result.ts";
import type { FactOf } from "../../core/journal/facts.ts";
import type { Observed } from "../../core/workers/observer.ts";

/** Where the GenAI conventions spell a provider's name otherwise. */
const PROVIDERS = new Map([
  ["google", "gcp.gemini"],
  ["mistral", "mistral_ai"],
  ["xai", "x_ai"],
]);

export interface Outcome {
  status: number;
  problem?: Problem;
}

export function ofRoute(id: string): Attributes {
  const [provider = "", ...model] = id.split("/");
  return { "gen_ai.provider.name": PROVIDERS.get(provider) ?? provider, "gen_ai.request.model": model.join("/") };
}

export function ofLoop({ workspace, worker, loop }: Observed): Attributes {
  const route = loop.chosen.route ?? loop.terms.route;
  return {
    ...(route && { "gen_ai.operation.name": "invoke_agent", ...ofRoute(route.id) }),
    "gen_ai.conversation.id": `${workspace}/${worker}`,
    "fenceline.workspace": workspace,
    "fenceline.worker": worker,
    "fenceline.loop": loop.number,
  };
}

export function ofRequests(requests: readonly RequestAccounting[]): Attributes {
  const { inputTokens, outputTokens, inputTokenDetails, outputTokenDetails, costUsd } = billOf(requests);
  return {
    "gen_ai.usage.input_tokens": inputTokens,
    "gen_ai.usage.output_tokens": outputTokens,
    "gen_ai.usage.cache_read.input_tokens": inputTokenDetails?.cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": inputTokenDetails?.cacheWriteTokens,
    "gen_ai.usage.reasoning.output_tokens": outputTokenDetails?.reasoningTokens,
    "fenceline.cost.usd": costUsd === null ? undefined : Number(costUsd),
  };
}

export const ofResponse = ({ accounting, emission }: FactOf<"response">): Attributes => ({
  ...ofRequests([accounting]),
  "gen_ai.response.finish_reasons": emission && [emission.cutOff ? "length" : "stop"],
  "fenceline.cost.kind": accounting.cost.kind,
});

export const ofOutcome = ({ status, problem }: Outcome): Attributes => ({
  "fenceline.status": status,
  [status >= 400 ? "error.type" : "fenceline.reason"]: problem?.type ?? (status >= 400 ? String(status) : undefined),
});
