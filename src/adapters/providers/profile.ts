import { locationAt } from "../../core/models/location.ts";
import type { Prices } from "../../core/ports/provider.ts";
import type { Route } from "./route.ts";

// What an operator's policy can know of a model without asking it.

export const locationOf = ({ stated, origin, model }: Route): "local" | "remote" =>
  stated?.location ?? locationAt(origin, model);

/** From a name such as `qwen3:8b`, `gemma-270m` or `mixtral-8x7b`. */
export function parametersOf({ stated, model }: Route): number | undefined {
  const [, experts = "1", size, unit] = /(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])/i.exec(model) ?? [];
  // In a hosted model's name, `1m` is its window.
  const scale = unit?.toLowerCase() === "b" ? 1e9 : Number(size) >= 10 ? 1e6 : undefined;
  return stated?.parameters ?? (scale && Math.round(Number(experts) * Number(size) * scale));
}

/** A local model server bills nothing. Any other endpoint may be a gateway to one that does, so it has to say. */
export const ownPrices = (route: Route): Prices | undefined =>
  route.stated?.price ??
  ("local" in route.dialect && locationOf(route) === "local" ? { input: 0, output: 0 } : undefined);
