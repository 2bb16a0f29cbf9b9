import type { ModelLimits } from "../../core/ports/provider.ts";
import { at, countAt, listAt } from "./fields.ts";

/** Where a server states a model's limits. */
export interface Listing {
  /** `base` is the path of the base URL, such as `/v1`. */
  path(base: string, model: string): string;
  read(body: unknown, model: string): ModelLimits;
}

/** Servers write zero for a size that they do not know. */
const sizeAt = (value: unknown, ...path: (string | number)[]): number | undefined =>
  countAt(value, ...path) || undefined;

const besideBase = (path: string) => (base: string) => base.replace(/\/v1$/, "") + path;

const modelList = (windowField: string): Listing => ({
  path: (base) => `${base}/models`,
  read(body, model) {
    const entry = listAt(body, "data").find((item) => [at(item, "id"), ...listAt(item, "aliases")].includes(model));
    return {
      contextWindow: sizeAt(entry, windowField),
      outputLimit: sizeAt(entry, "top_provider", "max_completion_tokens"),
    };
  },
});

export const LISTINGS = {
  anthropic: {
    path: (base, model) => `${base}/models/${encodeURIComponent(model)}`,
    read: (body) => ({ contextWindow: sizeAt(body, "max_input_tokens"), outputLimit: sizeAt(body, "max_tokens") }),
  },
  openrouter: modelList("context_length"),
  mistral: modelList("max_context_length"),
  vllm: modelList("max_model_len"),
  // The running models, since what Ollama says of an installed one is the window it was trained for.
  ollama: {
    path: besideBase("/api/ps"),
    read(body, model) {
      const entry = listAt(body, "models").find((item) =>
        [model, `${model}:latest`].includes(String(at(item, "name"))),
      );
      return { contextWindow: sizeAt(entry, "context_length") };
    },
  },
  llamacpp: {
    path: besideBase("/props"),
    read: (body) => ({ contextWindow: sizeAt(body, "default_generation_settings", "n_ctx") }),
  },
  lmstudio: {
    path: besideBase("/api/v1/models"),
    read(body, model) {
      const [instance] = listAt(body, "models").flatMap((item) =>
        listAt(item, "loaded_instances").filter((loaded) => at(item, "key") === model || at(loaded, "id") === model),
      );
      return { contextWindow: sizeAt(instance, "config", "context_length") };
    },
  },
} satisfies Record<string, Listing>;
