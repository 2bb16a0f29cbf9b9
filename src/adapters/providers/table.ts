import Big from "big.js";
import { cachesAtBreakpoints, isClaude } from "./families.ts";
import { at } from "./fields.ts";
import { LISTINGS, type Listing } from "./listings.ts";

/** How a chat prompt is cached: as one string whose prefix the server matches, or as parts with a kind of marker. */
export type Caching = "prefix" | "breakpoints" | "cache-control";

/** How one provider differs from a plain OpenAI-compatible server. */
export interface Dialect {
  id: string;
  name: string;
  wire?: "messages";
  keyVariable?: string;
  /** Its id in the price catalog. */
  catalog?: string;
  listing?: Listing;
  limitField?: "max_completion_tokens";
  caching?(model: string): Caching;
  /** Where the conversation's key goes, so that its requests meet the same cache. */
  affinity?: "prompt_cache_key" | "session_id" | "x-grok-conv-id";
  /** It reports usage without being asked, and may refuse the field that asks. */
  volunteersUsage?: true;
  /** Sent in place of `reasoning_effort: "none"`. */
  effortOff?: Record<string, unknown>;
  /** Sent with every request. */
  always?: Record<string, unknown>;
  /** What it billed in US dollars, from its `usage` object. */
  charge?(usage: unknown): Big | undefined;
  /** What it does, instead of reporting an error, with a prompt that is too long. */
  overflowsBy?: "cutting" | "saying-nothing";
}

export interface ProviderRow extends Dialect {
  baseUrl: string;
  /** Run by its user, and so in need of no key. */
  local?: true;
}

const amount = (value: unknown): Big | undefined =>
  typeof value === "number" && Number.isFinite(value) && value >= 0 ? Big(value) : undefined;

function openRouterCharge(usage: unknown): Big | undefined {
  // With the user's own upstream key, `cost` is only OpenRouter's fee.
  const upstream = at(usage, "is_byok") ? amount(at(usage, "cost_details", "upstream_inference_cost")) : Big(0);
  return upstream && amount(at(usage, "cost"))?.plus(upstream);
}

const openAiCaching = (model: string): Caching => (cachesAtBreakpoints(model) ? "breakpoints" : "prefix");

export const PROVIDERS: readonly ProviderRow[] = [
  {
    id: "openai",
    name: "OpenAI",
    baseUrl: "https://api.openai.com/v1",
    keyVariable: "OPENAI_API_KEY",
    catalog: "openai",
    limitField: "max_completion_tokens",
    caching: openAiCaching,
    affinity: "prompt_cache_key",
  },
  {
    id: "anthropic",
    name: "Anthropic",
    baseUrl: "https://api.anthropic.com/v1",
    keyVariable: "ANTHROPIC_API_KEY",
    catalog: "anthropic",
    wire: "messages",
    listing: LISTINGS.anthropic,
  },
  {
    id: "openrouter",
    name: "OpenRouter",
    baseUrl: "https://openrouter.ai/api/v1",
    keyVariable: "OPENROUTER_API_KEY",
    catalog: "openrouter",
    listing: LISTINGS.openrouter,
    limitField: "max_completion_tokens",
    caching: (model) => (isClaude(model) ? "cache-control" : openAiCaching(model)),
    affinity: "session_id",
    // Otherwise it drops the middle of a prompt that is too long for a small window.
    always: { plugins: [{ id: "context-compression", enabled: false }] },
    charge: openRouterCharge,
  },
  {
    id: "gemini",
    name: "Gemini",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    keyVariable: "GEMINI_API_KEY",
    catalog: "google",
  },
  {
    id: "deepseek",
    name: "DeepSeek",
    baseUrl: "https://api.deepseek.com",
    keyVariable: "DEEPSEEK_API_KEY",
    catalog: "deepseek",
    effortOff: { thinking: { type: "disabled" } },
  },
  {
    id: "xai",
    name: "xAI",
    baseUrl: "https://api.x.ai/v1",
    keyVariable: "XAI_API_KEY",
    catalog: "x-ai",
    limitField: "max_completion_tokens",
    affinity: "x-grok-conv-id",
    charge: (usage) => amount(at(usage, "cost_in_usd_ticks"))?.times("1e-10"),
  },
  {
    id: "groq",
    name: "Groq",
    baseUrl: "https://api.groq.com/openai/v1",
    keyVariable: "GROQ_API_KEY",
    catalog: "groq",
    limitField: "max_completion_tokens",
    volunteersUsage: true,
  },
  {
    id: "mistral",
    name: "Mistral",
    baseUrl: "https://api.mistral.ai/v1",
    keyVariable: "MISTRAL_API_KEY",
    catalog: "mistral",
    listing: LISTINGS.mistral,
    affinity: "prompt_cache_key",
    volunteersUsage: true,
  },
  {
    id: "ollama",
    name: "Ollama",
    baseUrl: "http://localhost:11434/v1",
    local: true,
    listing: LISTINGS.ollama,
    overflowsBy: "cutting",
  },
  {
    id: "llamacpp",
    name: "llama.cpp",
    baseUrl: "http://localhost:8080/v1",
    keyVariable: "LLAMA_API_KEY",
    local: true,
    listing: LISTINGS.llamacpp,
  },
  {
    id: "vllm",
    name: "vLLM",
    baseUrl: "http://localhost:8000/v1",
    keyVariable: "VLLM_API_KEY",
    local: true,
    listing: LISTINGS.vllm,
    effortOff: { chat_template_kwargs: { enable_thinking: false } },
  },
  {
    id: "lmstudio",
    name: "LM Studio",
    baseUrl: "http://localhost:1234/v1",
    keyVariable: "LM_API_TOKEN",
    local: true,
    listing: LISTINGS.lmstudio,
    overflowsBy: "saying-nothing",
  },
];

/** Any other server that speaks chat completions. */
export const CUSTOM = { id: "custom", name: "The model server", keyVariable: "FENCELINE_API_KEY" } satisfies Dialect;

export const findProvider = (id: string): ProviderRow | undefined => PROVIDERS.find((row) => row.id === id);

export const urlVariable = ({ id }: ProviderRow): string => `${id.toUpperCase()}_BASE_URL`;
