import { type Context, Hono, type MiddlewareHandler } from "hono";
import type { Engine } from "../../core/api.ts";
import { FencelineError, refusal } from "../../core/contracts/result.ts";
import { readBody } from "./input.ts";
import type { Tally } from "./load.ts";
import type { Log } from "./log.ts";
import { unavailable } from "./problems.ts";

export interface FederationRoutes {
  engine: Engine;
  guard: MiddlewareHandler;
  requests: Tally;
  runs: Tally;
  log: Log;
  refuseIfStopping(): void;
}

const NO_POSTURE = unavailable(
  "no-posture",
  "This node cannot publish its posture.",
  "Its operator can see why with `fenceline policy posture`.",
);

/** These take no token: the posture is public, and a peer is known by its signature. */
export function federationRoutes({ engine, guard, requests, runs, log, refuseIfStopping }: FederationRoutes): Hono {
  /** The cause may name a path on this host, so a stranger is not told it. */
  function withheld(error: unknown): never {
    if (!(error instanceof FencelineError)) throw error;
    log("warn", "no-posture", { problem: error.problem.type });
    throw new FencelineError(NO_POSTURE);
  }

  function occupy(): () => void {
    runs.refuseIfFull();
    return runs.add();
  }

  async function exchange(context: Context): Promise<Response> {
    if (Object.keys(engine.settings.peers).length === 0)
      throw refusal(404, "no-peers", "This node has no peers.", "Its operator can add one to the peers setting.");
    const { EXCHANGE_LIMITS } = await import("../../core/federation/baseline.ts");
    const body = await readBody(
      context.req.raw,
      Math.min(engine.settings.maxRequestBytes, EXCHANGE_LIMITS.messageBytes),
    );
    const received = await (await engine.federation()).receive(body, occupy).catch(withheld);
    if (!received.ok) throw new FencelineError(received.problem);
    const { answer, peer, op, problem } = received.value;
    log(problem ? "warn" : "info", "peer", { peer, op, problem: problem?.type });
    return context.body(answer, 200, { "content-type": "application/json" });
  }

  const counted: MiddlewareHandler = async (_context, next) => {
    refuseIfStopping();
    requests.refuseIfFull();
    await next().finally(requests.add());
  };

  return new Hono()
    .get("/federation/posture", guard, counted, async (context) =>
      context.json(await (await engine.federation()).posture().catch(withheld)),
    )
    .post("/federation/exchange", guard, counted, exchange);
}
