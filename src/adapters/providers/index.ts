import { ok, type Result } from "../../core/contracts/result.ts";
import type { ModelCatalogPage, ModelCatalogQuery } from "../../core/ports/catalog.ts";
import type { Endpoint, Provider } from "../../core/ports/provider.ts";
import { httpClient } from "../net/client.ts";
import type { Fetch } from "../net/fetch.ts";
import { searchCatalog } from "./catalog.ts";
import { httpProvider } from "./http-provider.ts";
import { type Overrides, routeOf, type Variables } from "./route.ts";
import { CUSTOM, PROVIDERS } from "./table.ts";

export { type AiSdkModel, type AiSdkOptions, fromAiSdk } from "./ai-sdk.ts";

export interface Models {
  /** Makes no request. Keep the provider: it remembers its limits and what its server has cached. */
  resolve(spec: string | Endpoint, overrides?: Overrides): Result<Provider>;
  /** Offline. Throws a `FencelineError` if the query is not valid. */
  catalog(query?: ModelCatalogQuery): Promise<ModelCatalogPage>;
  /** Every variable that a key is read from. */
  keyVariables: readonly string[];
}

export function models({ env, fetch }: { env: Variables; fetch: Fetch }): Models {
  const send = httpClient(fetch);
  return {
    resolve(spec, overrides = {}) {
      const route = routeOf(spec, overrides, env);
      return route.ok ? ok(httpProvider(route.value, send)) : route;
    },
    catalog: (query = {}) => searchCatalog(query, env),
    keyVariables: [...PROVIDERS, CUSTOM].flatMap(({ keyVariable }) => keyVariable ?? []),
  };
}
