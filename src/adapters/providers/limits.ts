import { parseJson } from "../../core/contracts/json.ts";
import type { ModelLimits } from "../../core/ports/provider.ts";
import { readText, type Send } from "../net/client.ts";
import { safeOutputLimit } from "./families.ts";
import { known } from "./fields.ts";
import { lookUp } from "./prices.ts";
import { type Route, urlOf } from "./route.ts";
import type { Wire } from "./wire.ts";

const LISTING_TIMEOUT_MS = 2000;
const LONGEST_LISTING = 2 ** 24;

/** What the server itself lists. Any failure just leaves the limits unknown. */
export async function askServer(route: Route, wire: Wire, send: Send): Promise<ModelLimits> {
  const { dialect, base, model } = route;
  if (!dialect.listing) return {};
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), LISTING_TIMEOUT_MS);
  try {
    const url = urlOf(route, dialect.listing.path(base, model));
    const response = await send({ url, headers: wire.headers(route), signal: controller.signal });
    return known(dialect.listing.read(parseJson(await readText(response, LONGEST_LISTING)), model)) ?? {};
  } catch {
    return {};
  } finally {
    clearTimeout(timer);
  }
}

/** The limits known without a request: those given, or else the catalog's. */
export async function offlineLimits(
  catalog: string | undefined,
  model: string,
  given: ModelLimits,
): Promise<ModelLimits> {
  const contextWindow = given.contextWindow ?? (await lookUp(catalog, model))?.contextWindow;
  const outputLimit = given.outputLimit ?? (catalog === undefined ? undefined : safeOutputLimit(model));
  return known({ contextWindow, outputLimit }) ?? {};
}

export async function findLimits(route: Route, wire: Wire, send: Send): Promise<ModelLimits> {
  const limits = await offlineLimits(route.dialect.catalog, route.model, { contextWindow: route.contextWindow });
  return limits.contextWindow ? limits : { ...limits, ...(await askServer(route, wire, send)) };
}
