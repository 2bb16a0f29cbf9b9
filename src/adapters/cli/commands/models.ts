import type { Engine, ModelCatalogEntry, ModelCatalogQuery } from "../../../core/api.ts";
import { userEnvironment } from "../environment.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, say } from "../terminal.ts";

const readinessOf = ({ readiness: { ready, causes } }: ModelCatalogEntry): string =>
  ready
    ? "ready"
    : `needs ${causes.map(({ alternatives }) => alternatives.map((names) => names.join(" and ")).join(" or ")).join("; ")}`;

/** Every page. */
export async function catalogOf(engine: Engine, query: ModelCatalogQuery): Promise<ModelCatalogEntry[]> {
  const entries: ModelCatalogEntry[] = [];
  for (let offset: number | undefined = 0; offset !== undefined; ) {
    const page = await engine.models({ ...query, offset, limit: 100 });
    entries.push(...page.items);
    offset = page.nextOffset;
  }
  return entries;
}

export async function listModels({ flags, words, createEngine }: Invocation): Promise<number> {
  const engine = await createEngine({ storage: ":memory:", env: userEnvironment() });
  const entries = await catalogOf(engine, {
    provider: flags.provider,
    search: words.join(" ") || undefined,
    availability: flags.ready ? "configured" : "all",
  });
  await engine.close();

  const width = Math.max(...entries.map(({ selector }) => selector.length));
  for (const entry of entries) {
    if (flags.json) printJson(entry);
    else
      print(
        `${entry.selector.padEnd(width)}  ${String(entry.limits.contextTokens).padStart(8)} tokens  ${readinessOf(entry)}`,
      );
  }
  if (entries.length === 0)
    say("No model in the catalog matches. Any model of a known provider can still be named as provider/name.");
  return 0;
}
