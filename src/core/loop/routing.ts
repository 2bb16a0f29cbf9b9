import { ok, type Result } from "../contracts/result.ts";
import type { Candidate } from "../decisions/offer.ts";
import type { Route } from "../models/routes.ts";
import type { ModelLimits } from "../ports/provider.ts";
import type { LoopContext } from "./context.ts";

type Choosing = Pick<LoopContext, "rules" | "models" | "decide">;

export const admitRoute = ({ id, provider }: Route, { rules }: Choosing): Result<void> =>
  rules.admitModel({ id, location: provider.location });

const decimal = (price: number | undefined): string | undefined => price?.toFixed(6);

async function describe({ id, provider, contextWindow }: Route, alias: string | undefined): Promise<Candidate> {
  const [limits, prices] = await Promise.all([
    (async () => provider.limits())().catch((): ModelLimits => ({})),
    provider.prices?.().catch(() => undefined),
  ]);
  return {
    id,
    alias,
    provider: provider.provider,
    location: provider.location,
    "parameter-count": provider.parameters,
    window: contextWindow ?? limits.contextWindow,
    "input-price": decimal(prices?.input),
    "output-price": decimal(prices?.output),
  };
}

/** The models that are configured beside `asked`, it included, less those that a guard forbids. */
export const routesOnOffer = (asked: Route, context: Choosing): { route: Route; alias?: string }[] =>
  context.models.beside(asked).filter(({ route }) => admitRoute(route, context).ok);

/** The model that policy picks in place of `asked`, if it picks one. */
export async function selectRoute(
  asked: Route,
  about: { purpose: string; depth: number; "token-estimate": number },
  context: Choosing,
): Promise<Result<Route | undefined>> {
  if (!context.rules.asks("select-llm-model")) return ok(undefined);
  const offered = routesOnOffer(asked, context);
  if (offered.length === 0) return ok(undefined);
  const decision = await context.decide("select-llm-model", async () => ({
    candidates: await Promise.all(
      offered.map(async ({ route, alias }) => ({ ...(await describe(route, alias)), default: route === asked })),
    ),
    context: about,
  }));
  if (!decision.ok) return decision;
  return ok(offered.find(({ route }) => route.id === decision.value?.outcome["candidate/id"])?.route);
}
