import { describe, expect, test, vi } from "vitest";
import { models } from "../../src/adapters/providers/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { ask } from "./support.ts";

type Resolve = Parameters<ReturnType<typeof models>["resolve"]>;
const offline = vi.fn(() => Promise.reject(new Error("No request was expected.")));

/** Where a request would go and with what key. Nothing leaves the process. */
async function destination(env: Record<string, string>, ...spec: Resolve) {
  const fetch = vi.fn(async (_url: string, _init: { headers: Headers }) => new Response("", { status: 500 }));
  const provider = unwrap(models({ env, fetch }).resolve(...spec));
  expect(fetch).not.toHaveBeenCalled();
  await ask(provider);
  expect(fetch).toHaveBeenCalledOnce();
  const [url, { headers }] = fetch.mock.calls[0];
  return { url, key: headers.get("x-api-key") ?? headers.get("authorization"), model: provider.model };
}

/** Every key variable, set to its own name. */
const keys = Object.fromEntries(models({ env: {}, fetch: offline }).keyVariables.map((name) => [name, name]));
const PROXY = "https://proxy.invalid";

test.each([
  ["openai", "https://api.openai.com/v1/chat/completions", "Bearer OPENAI_API_KEY"],
  ["anthropic", "https://api.anthropic.com/v1/messages", "ANTHROPIC_API_KEY"],
  ["openrouter", "https://openrouter.ai/api/v1/chat/completions", "Bearer OPENROUTER_API_KEY"],
  ["gemini", "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions", "Bearer GEMINI_API_KEY"],
  ["deepseek", "https://api.deepseek.com/chat/completions", "Bearer DEEPSEEK_API_KEY"],
  ["xai", "https://api.x.ai/v1/chat/completions", "Bearer XAI_API_KEY"],
  ["groq", "https://api.groq.com/openai/v1/chat/completions", "Bearer GROQ_API_KEY"],
  ["mistral", "https://api.mistral.ai/v1/chat/completions", "Bearer MISTRAL_API_KEY"],
  ["ollama", "http://localhost:11434/v1/chat/completions", null],
  ["llamacpp", "http://localhost:8080/v1/chat/completions", "Bearer LLAMA_API_KEY"],
  ["vllm", "http://localhost:8000/v1/chat/completions", "Bearer VLLM_API_KEY"],
  ["lmstudio", "http://localhost:1234/v1/chat/completions", "Bearer LM_API_TOKEN"],
])("%s has its own address and key", async (provider, url, key) => {
  expect(await destination(keys, `${provider}/org/name:tag`)).toEqual({ url, key, model: "org/name:tag" });
});

test.each([
  ["anthropic/m", { ANTHROPIC_BASE_URL: PROXY }, undefined, "/v1/messages"],
  ["anthropic/m", { ANTHROPIC_BASE_URL: `${PROXY}/claude/` }, undefined, "/claude/v1/messages"],
  ["anthropic/m", { ANTHROPIC_BASE_URL: "https://other.invalid" }, `${PROXY}/v1`, "/v1/messages"],
  ["openai/m", { OPENAI_BASE_URL: `${PROXY}/v1/` }, undefined, "/v1/chat/completions"],
  ["ollama/m", { OLLAMA_BASE_URL: PROXY }, undefined, "/v1/chat/completions"],
  ["m", {}, `${PROXY}/v1/chat/completions`, "/v1/chat/completions"],
  ["m", {}, `${PROXY}/deploy?api-version=1`, "/deploy/chat/completions?api-version=1"],
])("%s with %j and base URL %s needs no key", async (spec, env, baseUrl, path) => {
  expect(await destination(env, spec, { baseUrl })).toMatchObject({ url: PROXY + path, key: null });
});

test.each([
  ["openai/m", "m", "Bearer OPENAI_API_KEY"],
  ["gpt-4o", "gpt-4o", "Bearer FENCELINE_API_KEY"],
  ["Qwen/Qwen3", "Qwen/Qwen3", "Bearer FENCELINE_API_KEY"],
  ["mistral", "mistral", "Bearer FENCELINE_API_KEY"],
  [{ name: "openai/m", baseUrl: PROXY }, "openai/m", null],
  [{ name: "m", baseUrl: PROXY, apiKey: " own\n" }, "m", "Bearer own"],
])("at a given URL, %j is the model %s with key %s", async (spec, model, key) => {
  expect(await destination(keys, spec, { baseUrl: PROXY })).toMatchObject({ model, key });
});

test.each<[Resolve, Record<string, string>, string]>([
  [["openai/m"], {}, "Set OPENAI_API_KEY"],
  [["anthropic/m"], { ANTHROPIC_API_KEY: " ", ANTHROPIC_BASE_URL: "" }, "Set ANTHROPIC_API_KEY"],
  [["openai/m"], { OPENAI_API_KEY: "canary\nx-other: 1" }, "OPENAI_API_KEY holds a line break"],
  [["opnai/m"], {}, "one of openai, anthropic"],
  [["gpt-4o\n"], {}, "provider/name"],
  [["constructor/m"], {}, "known provider"],
  [["openai"], keys, "name is empty"],
  [["openai/m"], { OPENAI_BASE_URL: "canary" }, "OPENAI_BASE_URL is not an http or https URL"],
  [["m", { baseUrl: "localhost:8000/v1" }], {}, "not an http or https URL"],
  [["m", { baseUrl: "https://me:canary@proxy.invalid" }], {}, "user name or password"],
  [[{ name: "m", baseUrl: PROXY, contextWindow: 0.5 }], {}, "whole number"],
])("%j with %j is refused", (spec, env, words) => {
  const result = models({ env, fetch: offline }).resolve(...spec);
  const line = result.ok ? "" : `${result.problem.detail} ${result.problem.recovery}`;
  expect(line).toContain(words);
  expect(line).not.toMatch(/\n|canary/);
});

describe("the catalog", () => {
  const { catalog, resolve } = models({ env: { GROQ_API_KEY: "canary", XAI_BASE_URL: "nowhere" }, fetch: offline });

  test("finds a model by words, and says what it lacks", async () => {
    expect(await catalog({ provider: "anthropic", search: "4.5 SONNET" })).toEqual({
      offset: 0,
      total: 1,
      items: [
        {
          selector: "anthropic/claude-sonnet-4-5",
          provider: "anthropic",
          providerName: "Anthropic",
          model: "claude-sonnet-4-5",
          modelName: "Claude Sonnet 4.5",
          limits: { contextTokens: 200_000 },
          readiness: { ready: false, causes: [{ kind: "credential", alternatives: [["ANTHROPIC_API_KEY"]] }] },
        },
      ],
    });
    const [grok] = (await catalog({ provider: "xai" })).items;
    expect(grok.readiness.causes).toEqual([{ kind: "configuration", alternatives: [["XAI_BASE_URL"]] }]);
  });

  test("pages through every model once, in order; exactly the ready ones resolve", async () => {
    let page = await catalog({ limit: 100 });
    const items = [...page.items];
    while (page.nextOffset) {
      page = await catalog({ limit: 100, offset: page.nextOffset });
      items.push(...page.items);
    }
    const selectors = items.map(({ selector }) => selector);
    expect(selectors).toEqual([...new Set(selectors)].sort());
    expect(selectors).toHaveLength(page.total);
    expect(new Set(items.map(({ provider }) => provider)).size).toBe(8);

    const ready = (await catalog({ availability: "configured" })).items;
    expect(ready).not.toEqual([]);
    expect(ready).toEqual(items.filter(({ selector }) => resolve(selector).ok));
    expect(JSON.stringify(items)).not.toContain("canary");
    expect(offline).not.toHaveBeenCalled();
  });

  test("refuses a bad query by name", async () => {
    await expect(catalog({ limit: 101 })).rejects.toThrow("invalid limit");
  });
});
