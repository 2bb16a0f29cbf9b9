import { type Failure, fail, ok, type Result } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import { instant } from "../decisions/documents.ts";
import { digestOf } from "../decisions/identity.ts";
import { REFUSALS, type RefusalCode, refuse } from "../decisions/refusals.ts";
import { oneLine } from "../text/characters.ts";
import { EXCHANGE_LIMITS } from "./baseline.ts";
import type { Home, Self } from "./home.ts";
import {
  type Ask,
  BOUNDARY,
  HOLD_MS,
  isTooLarge,
  PATHS,
  PeerAnswer,
  REQUEST,
  type Reply,
  readMessage,
  tooLarge,
} from "./messages.ts";
import type { Publication } from "./publication.ts";
import { bearsSignature, signed } from "./signatures.ts";
import { type Peer, refOf } from "./trust.ts";

const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [50, 2_000];

/** One node asking another about one room. */
export interface Line {
  home: Home;
  peer: Peer & { url: string };
  room: string;
  signal?: AbortSignal;
}

/** A reply from a peer that has passed, with the publication that it passed on. */
export interface Answered {
  reply: Exclude<Reply, { is: "refused" }>;
  theirs: Publication;
}

export const unreachable = ({ peer }: Line, why: string, retryable: boolean): Failure =>
  refuse("federation/unreachable", `${peer.name} did not answer: ${why}.`, {
    ...{ boundary: BOUNDARY, source: refOf(peer), retryable },
    recovery: `Check that node, its peers setting and peers.${peer.name}.url here. Then resume the room.`,
  });

/** Anything on the way can send a status or a page of its own, so neither ends a room. */
async function post(line: Line, body: string, { port }: Self): Promise<Result<string>> {
  const { home, peer, signal } = line;
  const [url, giveUp] = [peer.url.replace(/\/+$/, "") + PATHS.exchange, new AbortController()];
  const sending = port.post(url, body, EXCHANGE_LIMITS.messageBytes, giveUp.signal);
  const response = await waitFor(sending, 2 * HOLD_MS, home.system, signal);
  if (!response) giveUp.abort();
  if (!response?.ok) return unreachable(line, response?.problem.detail ?? "it stayed silent", true);
  const { status, text } = response.value;
  if (status === 200) return text.startsWith("{") ? ok(text) : unreachable(line, "what it sent is not JSON", false);
  const why = status >= 300 && status < 400 ? "it sent a redirect, which is not followed" : `its status was ${status}`;
  return unreachable(line, why, status >= 500 || status === 429);
}

async function readAnswer(text: string, request: object, { home, peer }: Line): Promise<Result<PeerAnswer>> {
  const answer = readMessage(PeerAnswer, text, `The answer of ${peer.name}`);
  if (!answer.ok) return answer;
  const deciding = { boundary: BOUNDARY, source: refOf(peer) };
  if (answer.value.from !== peer.key) {
    const recovery = `Compare peers.${peer.name}.key with what \`fenceline policy posture\` prints there.`;
    return refuse("federation/peer-untrusted", `The node at the URL of ${peer.name} has another key.`, {
      ...deciding,
      recovery,
    });
  }
  if (!(await bearsSignature(answer.value, peer.key, home.system)))
    return refuse("federation/signature-invalid", `The answer is not as ${peer.name} signed it.`, deciding);
  if (answer.value["request/digest"] !== digestOf(request, home.system))
    return refuse("federation/misdirected", `The answer of ${peer.name} is to another request.`, deciding);
  return answer;
}

function refusedBy(peer: Peer, { code, detail, axis, retryable }: Extract<Reply, { is: "refused" }>): Failure {
  const known = Object.hasOwn(REFUSALS, code) ? (code as RefusalCode) : "federation/turn-failed";
  return refuse(known, `${peer.name} says: ${oneLine(detail)}`, {
    ...{ boundary: "peer", source: refOf(peer), axis: axis && oneLine(axis) },
    // A connection that breaks may deliver a request twice. The next has a nonce of its own.
    retryable: retryable === true || known === "federation/replayed",
    recovery: `Ask the operator of ${peer.name}.`,
  });
}

/** One signed request, and its answer if that is the peer's and the peer passes. */
export async function exchange(line: Line, ask: Ask): Promise<Result<Answered>> {
  const { home, peer, room } = line;
  const self = await home.self();
  if (!self.ok) return self;
  const { signer, publication: ours } = self.value;
  const fresh = { nonce: home.system.randomId(24), "issued-at": instant(home.system.now()) };
  const request = await signed(
    { schema: REQUEST, from: signer.key, audience: peer.key, room, ...fresh, publication: ours, ask },
    signer,
  );
  const body = JSON.stringify(request);
  if (isTooLarge(body)) return tooLarge(`The request to ${peer.name}`);

  const text = await post(line, body, self.value);
  const answer = text.ok ? await readAnswer(text.value, request, line) : text;
  if (!answer.ok) return answer;
  const { reply, publication: theirs } = answer.value;
  const verdict = await home.judge(peer, { ours, theirs, required: ask.entries });
  if (!verdict.ok) return verdict;
  return reply.is === "refused" ? refusedBy(peer, reply) : ok({ reply, theirs });
}

/** Tries again after a failure that may pass, for up to `peerRecoveryMs`. Then the room is left to be resumed. */
export async function insisting<T>(line: Line, attempt: () => Promise<Result<T>>): Promise<Result<T>> {
  const { home, signal } = line;
  const until = home.system.uptime() + home.settings.peerRecoveryMs;
  for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS)) {
    if (home.closed.aborted) return fail(503, "engine-closed", "The engine was closed.");
    if (signal?.aborted) return fail(499, "cancelled", "It was cancelled.");
    const result = await attempt();
    if (result.ok || !result.problem.retryable) return result;
    const left = until - home.system.uptime();
    if (left <= 0 && !signal?.aborted)
      return result.problem.status === 503 ? result : unreachable(line, "it keeps asking to be tried later", true);
    await waitFor(undefined, Math.min(waitMs, left), home.system, signal);
  }
}
