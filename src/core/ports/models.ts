import type { Result } from "../contracts/result.ts";
import type { ModelCatalogPage, ModelCatalogQuery } from "./catalog.ts";
import type { Endpoint, Provider } from "./provider.ts";

/** The models that can be named. Neither method makes a request. */
export interface Models {
  resolve(spec: string | Endpoint, overrides?: { baseUrl?: string; contextWindow?: number }): Result<Provider>;
  catalog(query?: ModelCatalogQuery): Promise<ModelCatalogPage>;
}
