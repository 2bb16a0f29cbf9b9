import * as v from "valibot";
import { FencelineError, problem } from "../../core/contracts/result.ts";
import {
  type ModelCatalogEntry,
  type ModelCatalogPage,
  ModelCatalogQuery,
  type ModelReadiness,
  type ReadinessCause,
} from "../../core/ports/catalog.ts";
import { isClaude } from "./families.ts";
import { listedModels } from "./prices.ts";
import { addressOf, credentialOf, type Variables } from "./route.ts";
import { PROVIDERS, type ProviderRow, urlVariable } from "./table.ts";

const NOT_FOR_CHAT = /embed|audio|realtime|transcribe|tts|image|moderation|guard|ocr|live/;

function readinessOf(row: ProviderRow, env: Variables): ModelReadiness {
  const causes: ReadinessCause[] = [];
  if (row.keyVariable && !credentialOf(row, env).ok) {
    causes.push({ kind: "credential", alternatives: [[row.keyVariable]] });
  }
  if (!addressOf(row, env).ok) causes.push({ kind: "configuration", alternatives: [[urlVariable(row)]] });
  return { ready: causes.length === 0, causes };
}

/** The price list also has models that a chat request cannot reach, such as Claude on Google's cloud. */
const isReachable = ({ id }: ProviderRow, model: string): boolean =>
  !NOT_FOR_CHAT.test(model) && !(id === "gemini" && isClaude(model)) && !(id === "openrouter" && !model.includes("/"));

async function entriesOf(row: ProviderRow, env: Variables): Promise<ModelCatalogEntry[]> {
  const readiness = readinessOf(row, env);
  const listed = row.catalog ? await listedModels(row.catalog) : [];
  return listed.flatMap(({ id: model, name, context_window: contextTokens, deprecated }) => {
    if (!contextTokens || deprecated || !isReachable(row, model)) return [];
    const names = { provider: row.id, providerName: row.name, model, modelName: name ?? model };
    return { selector: `${row.id}/${model}`, ...names, limits: { contextTokens }, readiness };
  });
}

/** Throws a `FencelineError` if the query is not valid. */
export async function searchCatalog(query: ModelCatalogQuery, env: Variables): Promise<ModelCatalogPage> {
  const parsed = v.safeParse(ModelCatalogQuery, query);
  if (!parsed.success) {
    const detail = `The catalog query has an invalid ${v.getDotPath(parsed.issues[0]) ?? "shape"}.`;
    const recovery = "It takes provider, search, availability (configured or all), offset and limit (1 to 100).";
    throw new FencelineError(problem(400, "bad-catalog-query", detail, { recovery }));
  }
  const { provider, search = "", availability, offset, limit } = parsed.output;
  const words = search.toLowerCase().split(/\s+/);

  const rows = PROVIDERS.filter(({ id }) => provider === undefined || id === provider);
  const matches = (await Promise.all(rows.map((row) => entriesOf(row, env))))
    .flat()
    .filter(({ readiness }) => availability === "all" || readiness.ready)
    .filter(({ selector, modelName }) => words.every((word) => `${selector} ${modelName}`.toLowerCase().includes(word)))
    .sort((a, b) => (a.selector < b.selector ? -1 : 1));

  const end = offset + limit;
  const page = { items: matches.slice(offset, end), offset, total: matches.length };
  return end < matches.length ? { ...page, nextOffset: end } : page;
}
