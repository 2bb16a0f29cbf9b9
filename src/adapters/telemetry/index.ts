import type { Observe, Observed, Observer } from "../../core/workers/observer.ts";

/** Every 1.x copy of the API keeps its providers here, so an SDK can be noticed with nothing imported. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

async function traced(observed: Observed): Promise<Observer | undefined> {
  // The `catch` also tells a host's bundler that the package may be absent.
  const api = await import("@opentelemetry/api").catch(() => undefined);
  return api && (await import("./loop-trace.ts")).traceLoop(api, observed);
}

/** Traces each loop that begins while the host has an OpenTelemetry tracer provider registered. */
export const openTelemetry: Observe = (observed) =>
  Reflect.get(globalThis, REGISTRY)?.trace ? traced(observed) : undefined;
