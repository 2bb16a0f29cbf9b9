import * as v from "valibot";
import { dollarsOf } from "../accounting/bill.ts";
import { RequestAccounting } from "../contracts/accounting.ts";
import { ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import type { Charge } from "../undertakings/budget.ts";
import { type Peer, refOf } from "./trust.ts";

const [MOST_REQUESTS, REQUEST_CHARACTERS, MOST_TOKENS, MOST_DOLLARS] = [10_000, 2_000, 1e9, 1e6];

/** A budget counts the total where there is one, so a total below its parts would hide them. */
function isPlausible(request: RequestAccounting): boolean {
  const { inputTokens = 0, outputTokens = 0, totalTokens = inputTokens + outputTokens } = request.usage ?? {};
  return (
    JSON.stringify(request).length <= REQUEST_CHARACTERS &&
    inputTokens + outputTokens <= totalTokens &&
    totalTokens <= MOST_TOKENS &&
    Number(dollarsOf(request.cost) ?? 0) <= MOST_DOLLARS
  );
}

/** An answer took at least one turn, and one response from a model. */
const Reported = v.object({
  requests: v.pipe(
    v.array(v.pipe(RequestAccounting, v.check(isPlausible))),
    v.maxLength(MOST_REQUESTS),
    v.someItem(({ outcome }) => outcome === "response"),
  ),
  turns: v.pipe(v.number(), v.safeInteger(), v.minValue(1)),
  activeMs: v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER)),
});

/** What a peer says that a turn used. It cannot be verified, but it can only ever add to the bill. */
export function readCharge(reported: unknown, peer: Peer): Result<Charge> {
  const read = v.safeParse(Reported, reported, { abortEarly: true });
  if (read.success) return ok(read.output);
  const axis = v.getDotPath(read.issues[0]) ?? "charge";
  return refuse("federation/usage-invalid", `What ${peer.name} says that its turn used cannot be true, at ${axis}.`, {
    ...{ boundary: "peer-usage", source: refOf(peer), axis },
  });
}
