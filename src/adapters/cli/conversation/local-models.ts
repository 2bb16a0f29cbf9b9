import * as v from "valibot";
import { parseJson } from "../../../core/contracts/json.ts";
import { httpClient, readText } from "../../net/client.ts";
import type { Fetch } from "../../net/fetch.ts";
import { routeOf, urlOf, type Variables } from "../../providers/route.ts";
import { PROVIDERS, type ProviderRow } from "../../providers/table.ts";

const [PATIENCE_MS, LONGEST] = [1_000, 1 << 20];
const Listing = v.object({ data: v.array(v.object({ id: v.string() })) });

export interface LocalModel {
  selector: string;
  server: string;
}

async function modelsOf(row: ProviderRow, env: Variables, fetch: Fetch): Promise<LocalModel[]> {
  const route = routeOf(`${row.id}/any`, {}, env);
  if (!route.ok) return [];
  const { base, key, origin } = route.value;
  const response = await httpClient(fetch)({
    method: "GET",
    url: urlOf(route.value, `${base}/models`),
    headers: key ? { authorization: `Bearer ${key}` } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const { data } = v.parse(Listing, parseJson(await readText(response, LONGEST)));
  return data.map(({ id }) => ({ selector: `${row.id}/${id}`, server: `${row.name} at ${origin}` }));
}

/** Asks each kind of local server what it serves, at the address where a run would look for it. */
export async function localModels(env: Variables, fetch: Fetch): Promise<LocalModel[]> {
  const asked = PROVIDERS.filter(({ local }) => local).map((row) => modelsOf(row, env, fetch).catch(() => []));
  return (await Promise.all(asked)).flat();
}
