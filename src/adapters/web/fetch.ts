import { FencelineError, unwrap } from "../../core/contracts/result.ts";
import { chunksOf, hasNoBody, isEventStream } from "./body.ts";
import { exchange, isRedirect, type Reply, sendHttp } from "./exchange.ts";
import { type Leash, leashOf } from "./leash.ts";
import type { Network } from "./options.ts";
import { failureOf } from "./problems.ts";
import { HTTP_SCHEMES, readUrl } from "./request.ts";

/** A client reads anything but an event stream whole. */
const MAX_BYTES = 64 * 1024 * 1024;

/** Closes the connection, and gives what to reject with: the caller's own reason if it aborted. */
type Abandon = (error: unknown) => unknown;

function streamOf(reply: Reply, leash: Leash, abandon: Abandon): ReadableStream<Uint8Array> {
  const chunks = chunksOf(reply, isEventStream(reply) ? Infinity : MAX_BYTES);
  return new ReadableStream({
    async pull(controller) {
      const next = await leash
        .within(Infinity, chunks.next())
        .catch((error: unknown) => Promise.reject(abandon(error)));
      if (!next.done) return controller.enqueue(next.value);
      leash.cut();
      controller.close();
    },
    cancel: leash.cut,
  });
}

export async function fetchUnderGuard(
  network: Network,
  input: RequestInfo | URL,
  init?: RequestInit,
): Promise<Response> {
  const url = unwrap(readUrl(input instanceof Request ? input.url : String(input), HTTP_SCHEMES));
  // Taken from the arguments: a Request's own signal stops following its source once the Request is collected.
  const signal = init?.signal ?? (input instanceof Request ? input.signal : new AbortController().signal);
  const request = new Request(input, { ...init, signal: null });
  const { method, redirect } = request;
  const headers = Object.fromEntries(request.headers);
  const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;

  const leash = leashOf(url.host, signal);
  const abandon: Abandon = (error) => {
    leash.cut();
    return signal.aborted ? signal.reason : new FencelineError(failureOf(error, url.host).problem);
  };
  try {
    const route = { network, signal: leash.signal, isKnownHost: redirect === "follow" ? () => false : undefined };
    const reply = await leash.within(Infinity, exchange({ url, method, headers, body }, route, sendHttp));
    if (redirect === "error" && isRedirect(reply)) throw new Error("it answered with a redirect");
    const isEmpty = method === "HEAD" || hasNoBody(reply);
    if (isEmpty) leash.cut();
    const response = new Response(isEmpty ? null : streamOf(reply, leash, abandon), {
      status: reply.status,
      headers: [...reply.headers.entries()],
    });
    return Object.defineProperties(response, {
      url: { value: reply.url.href },
      redirected: { value: reply.url !== url },
    });
  } catch (error) {
    throw abandon(error);
  }
}
