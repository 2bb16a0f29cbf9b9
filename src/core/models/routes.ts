import { fail, ok, type Result } from "../contracts/result.ts";
import type { StoredRoute } from "../journal/facts.ts";
import type { Models } from "../ports/models.ts";
import type { Provider } from "../ports/provider.ts";
import type { ModelSpec, Settings } from "../settings/settings.ts";

/** A model as a caller names it: `provider/name`, an alias, an OpenAI-compatible endpoint, or a provider object. */
export type ModelChoice = ModelSpec | Provider;

export interface Route extends StoredRoute {
  provider: Provider;
  /** While a fallback is working, a route that has failed is left alone until this time. */
  restsUntil?: number;
  /** To any worker of this engine. */
  hasAnswered?: boolean;
}

export const isProvider = (choice: unknown): choice is Provider =>
  typeof choice === "object" && choice !== null && "generate" in choice;

/** A URL's query may be a key too. */
const holdsKey = ({ spec, baseUrl }: Route): boolean =>
  Boolean(baseUrl?.includes("?") || (typeof spec === "object" && (spec.apiKey || spec.baseUrl.includes("?"))));

/** Keys are never stored, and a route is no use without its key, so one that has any is stored by name alone. */
export function stored(route: Route): StoredRoute {
  const { id, spec, baseUrl, contextWindow } = route;
  return holdsKey(route) ? { id } : { id, spec, baseUrl, contextWindow };
}

const noModel = (): Result<never> =>
  fail(400, "no-model", "No model is configured.", {
    recovery:
      "Name one, such as anthropic/claude-sonnet-4-5 with its key in ANTHROPIC_API_KEY: FENCELINE_MODEL or --model on the command line, the `model` option in code.",
  });

/** The models of one engine. */
export class Routes {
  readonly #models: Models | undefined;
  readonly #settings: Settings;
  readonly #default: ModelChoice | undefined;
  readonly #resolved = new Map<unknown, Route>();

  constructor(models: Models | undefined, settings: Settings, choice: ModelChoice | undefined) {
    this.#models = models;
    this.#settings = settings;
    this.#default = choice ?? settings.model;
  }

  /** The route for a choice, or for the engine's own model. Only that one takes `baseUrl` and `contextWindow`. */
  pick(choice?: ModelChoice): Result<Route> {
    if (choice !== undefined && choice !== this.#default) return this.#resolve(choice, {});
    const { baseUrl, contextWindow } = this.#settings;
    return this.#default === undefined ? noModel() : this.#resolve(this.#default, { baseUrl, contextWindow });
  }

  /** The route that a loop began with. An address or a window that is given now for that model replaces the old one. */
  recall(route: StoredRoute, choice?: ModelChoice): Result<Route> {
    const { aliases, fallbacks, childModel } = this.#settings;
    const [same] = [choice, undefined, childModel, ...Object.values(aliases), ...fallbacks].flatMap((candidate) => {
      const picked = this.pick(candidate);
      return picked.ok && picked.value.id === route.id ? picked.value : [];
    });
    if (same && typeof same.spec !== "string") return ok(same);

    const spec = same?.spec ?? route.spec;
    const given = same ?? (this.#default === undefined ? this.#settings : undefined);
    const { baseUrl = route.baseUrl, contextWindow = route.contextWindow } = given ?? {};
    if (spec) return this.#resolve(spec, { baseUrl, contextWindow });
    return fail(409, "other-model", `This loop runs on ${route.id}, whose key or provider object is not stored.`, {
      recovery: "Give that model again, or cancel the loop.",
    });
  }

  /** A route, then every other that the settings name and that has its key. */
  beside(first: Route): { route: Route; alias?: string }[] {
    const { aliases, fallbacks, childModel } = this.#settings;
    const found = new Map<string, { route: Route; alias?: string }>([[first.id, { route: first }]]);
    for (const choice of [undefined, ...fallbacks, childModel, ...Object.keys(aliases)]) {
      const picked = this.pick(choice);
      if (!picked.ok) continue;
      const known = found.get(picked.value.id) ?? { route: picked.value };
      known.alias ??= typeof choice === "string" && Object.hasOwn(aliases, choice) ? choice : undefined;
      found.set(picked.value.id, known);
    }
    return [...found.values()];
  }

  /** The route itself, then the fallbacks. */
  withFallbacks(route: Route): Result<Route[]> {
    const routes = [route];
    for (const fallback of this.#settings.fallbacks.map((spec) => this.pick(spec))) {
      if (!fallback.ok) return fallback;
      if (fallback.value !== route) routes.push(fallback.value);
    }
    return ok(routes);
  }

  #resolve(
    choice: ModelChoice,
    { baseUrl, contextWindow }: Pick<StoredRoute, "baseUrl" | "contextWindow">,
  ): Result<Route> {
    const { aliases } = this.#settings;
    const named = typeof choice === "string" && Object.hasOwn(aliases, choice) ? (aliases[choice] ?? choice) : choice;
    const key = isProvider(named) ? named : JSON.stringify([named, baseUrl, contextWindow]);
    const known = this.#resolved.get(key);
    if (known) return ok(known);

    const provider = isProvider(named)
      ? ok(named)
      : (this.#models?.resolve(named, { baseUrl, contextWindow }) ?? noModel());
    if (!provider.ok) return provider;
    const route = {
      id: `${provider.value.provider}/${provider.value.model}`,
      spec: isProvider(named) ? undefined : named,
      baseUrl,
      contextWindow,
      provider: provider.value,
    };
    this.#resolved.set(key, route);
    return ok(route);
  }
}
