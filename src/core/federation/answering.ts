import { done, FencelineError, isKind, ok, type Problem, type Result } from "../contracts/result.ts";
import { digestOf } from "../decisions/identity.ts";
import { isRefusal, refuse } from "../decisions/refusals.ts";
import { clip } from "../text/characters.ts";
import { EXCHANGE_LIMITS } from "./baseline.ts";
import type { Home, Self } from "./home.ts";
import { ANSWER, BOUNDARY, PeerRequest, type Reply, readMessage } from "./messages.ts";
import type { Nonces } from "./nonces.ts";
import { bearsSignature, signed } from "./signatures.ts";
import { type Peer, refOf } from "./trust.ts";
import type { Occupy, Visits } from "./visits.ts";

export interface Reception {
  home: Home;
  nonces: Nonces;
  visits: Visits;
}

/** A signed answer, and what a log may say of it. */
export interface Received {
  answer: string;
  peer?: string;
  op: string;
  problem?: Problem;
}

const LIMITS = {
  "max-turns": "maxTurns",
  "max-cost": "maxCostUsd",
  "max-tokens": "maxTokens",
  "loop-timeout": "loopTimeoutMs",
};
const PASSING = ["engine-closed", "lease-lost", "busy", "overloaded", "storage-unreachable"];

/** A peer is told what policy and limits have decided. Any other failure may name this node's paths or providers. */
function told(cause: Problem): Reply {
  const refused = (code: string, detail: string, more?: object): Reply => ({
    ...{ is: "refused", code, detail: clip(detail, 900).toWellFormed() },
    ...more,
  });
  const [, limit] = Object.entries(LIMITS).find(([kind]) => isKind(cause, kind)) ?? [];
  if (PASSING.some((kind) => isKind(cause, kind)))
    return refused("federation/unreachable", "It cannot take the turn just now.", { retryable: true });
  if (limit) return refused("limit/exceeded", `The room has reached its ${limit} there.`, { axis: limit });
  if (cause.status === 202) return refused("federation/turn-waiting", `The turn is waiting: ${cause.title}.`);
  if (isRefusal(cause)) return refused(cause.code, cause.detail, { axis: cause.axis && clip(cause.axis, 900) });
  return refused("federation/turn-failed", `The turn failed: ${cause.title}.`);
}

/** Nothing is stored for a request until it is known to be a peer's, for this node, and recent. */
async function authenticate(request: PeerRequest, peer: Peer, self: Self, at: Reception): Promise<Result<void>> {
  const [{ system }, issuedAt] = [at.home, Date.parse(request["issued-at"])];
  const deciding = { boundary: BOUNDARY, source: refOf(peer) };
  if (!(await bearsSignature(request, peer.key, system)))
    return refuse("federation/signature-invalid", "The request is not as its sender signed it.", deciding);
  if (request.audience !== self.signer.key)
    return refuse("federation/misdirected", "The request was made for another node.", deciding);
  if (Math.abs(system.now() - issuedAt) > EXCHANGE_LIMITS.skewMs)
    return refuse("federation/expired", "The request is old, or the two nodes' clocks are far apart.", deciding);
  if (await at.nonces.spend(peer.key, request.nonce, issuedAt)) return done;
  return refuse("federation/replayed", "The request has been received before.", deciding);
}

async function serve(
  request: PeerRequest,
  peer: Peer,
  self: Self,
  at: Reception,
  occupy: Occupy,
): Promise<Result<Reply>> {
  const authentic = await authenticate(request, peer, self, at);
  if (!authentic.ok) return authentic;
  const { room, ask, publication: theirs } = request;
  const comparison = { ours: self.publication, theirs, required: ask.entries };
  const verdict = await at.home.judge(peer, comparison);
  return verdict.ok ? at.visits.serve({ peer, room, ...comparison }, ask, occupy) : verdict;
}

function asFailure(error: unknown): Result<never> {
  if (error instanceof FencelineError) return { ok: false, problem: error.problem };
  throw error;
}

/** Refusals are signed too. It fails only if the text is no request at all, or this node cannot sign. */
export async function receive(text: string, at: Reception, occupy: Occupy): Promise<Result<Received>> {
  const { home } = at;
  const read = readMessage(PeerRequest, text, "The request");
  if (!read.ok) return read;
  const [request, self] = [read.value, await home.self()];
  if (!self.ok) return self;

  const peer = home.peers.find(({ key }) => key === request.from);
  const outcome: Result<Reply> = peer
    ? await serve(request, peer, self.value, at, occupy).catch(asFailure)
    : refuse("federation/peer-untrusted", `${request.from} is not among its peers.`, { boundary: BOUNDARY });
  const { signer, publication } = self.value;
  const reply = outcome.ok ? outcome.value : told(outcome.problem);
  const answer = {
    schema: ANSWER,
    from: signer.key,
    "request/digest": digestOf(request, home.system),
    publication,
    reply,
  };
  return ok({
    answer: JSON.stringify(await signed(answer, signer)),
    ...{ peer: peer?.name, op: request.ask.op, problem: outcome.ok ? undefined : outcome.problem },
  });
}
