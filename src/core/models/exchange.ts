import * as v from "valibot";
import { lostRequest } from "../accounting/bill.ts";
import { RequestAccounting } from "../contracts/accounting.ts";
import { messageOf, problem } from "../contracts/result.ts";
import type { Exchange, ModelRequest } from "../ports/provider.ts";
import type { Route } from "./routes.ts";

/** A request that failed in a way that no provider reported. */
export const lostExchange = ({ id }: Route, status: number, cause: string): Exchange => ({
  outcome: { kind: "fatal", problem: problem(status, "provider-failed", cause) },
  accounting: lostRequest(id, cause),
});

/** One request. A host's own provider may throw, or give figures that the journal could not read back. */
export async function exchange(route: Route, request: ModelRequest): Promise<Exchange> {
  try {
    const { outcome, accounting } = await route.provider.generate(request);
    const checked = v.safeParse(RequestAccounting, accounting);
    if (checked.success) return { outcome, accounting: checked.output };
    const unknown = lostRequest(route.id, `The provider's ${v.getDotPath(checked.issues[0]) ?? "bill"} is not valid.`);
    return { outcome, accounting: { ...unknown, outcome: outcome.kind === "reply" ? "response" : "error" } };
  } catch (error) {
    return lostExchange(route, 502, `${route.id} threw: ${messageOf(error)}`);
  }
}
