import { FencelineError, problem } from "../../core/contracts/result.ts";
import { type HttpRequest, httpClient } from "../net/client.ts";
import type { FetchResponse } from "../net/fetch.ts";
import { freshFetch } from "../net/node-fetch.ts";
import { dial } from "./guard.ts";
import type { Network } from "./options.ts";
import { HTTP_SCHEMES, readUrl, type WebRequest } from "./request.ts";

export interface Route {
  network: Network;
  /** Aborting it closes every connection that was opened, so the caller must once it has read what it wants. */
  signal: AbortSignal;
  /** Whether a redirect may lead to another host. Without it, a redirect is itself the answer. */
  isKnownHost?: (host: string) => boolean;
}

export interface Reply extends FetchResponse {
  /** Who gave it, after any redirects. */
  url: URL;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 10;
const OWN_HEADERS = { "user-agent": "fenceline", accept: "*/*", "accept-encoding": "gzip, deflate, br" };

export const sendHttp = httpClient(freshFetch);

export const isRedirect = ({ status, headers }: FetchResponse): boolean =>
  REDIRECTS.has(status) && headers.get("location") !== null;

const badRedirect = (from: URL, fault: string): FencelineError =>
  new FencelineError(
    problem(502, "bad-redirect", `${from.host} redirects ${fault}.`, { recovery: "Try another address." }),
  );

function notFollowed(from: URL, status: number, to: URL, recovery: string): FencelineError {
  const detail = `${from.host} answered ${status} and points to ${to.href}, which was not followed.`;
  return new FencelineError(problem(403, "redirect-not-followed", detail, { recovery, location: to.href }));
}

/** The request that a redirect asks for. */
function redirected(request: WebRequest, response: FetchResponse, isKnownHost: (host: string) => boolean): WebRequest {
  const { url: from, method } = request;
  const { status } = response;
  // Headers arrive as Latin-1, but a path in one is UTF-8.
  const location = Buffer.from(response.headers.get("location") ?? "", "latin1").toString();
  // A socket's handshake is HTTP, and its redirect may be spelled either way.
  const isSocket = from.protocol.startsWith("ws");
  const asHttp = (address: string): string => (isSocket ? address.replace(/^ws(s?:)/i, "http$1") : address);
  const target = readUrl(asHttp(location), HTTP_SCHEMES, new URL(asHttp(from.href)));
  if (!target.ok) throw badRedirect(from, "to an address that has credentials or is not a web address");
  const url = isSocket ? new URL(target.value.href.replace("http", "ws")) : target.value;

  const isRead = method === "GET" || method === "HEAD";
  const showsOutcome = !isRead && (status === 303 || (status === 302 && method === "POST"));
  const isSameOrigin = url.origin === from.origin;
  if (!isRead && !showsOutcome && !isSameOrigin) {
    throw notFollowed(from, status, url, `Repeat the operation on ${url.href} if it should go there.`);
  }
  if (url.host !== from.host && !isKnownHost(url.host))
    throw notFollowed(from, status, url, `READ ${url.href} to go on.`);

  const headers = isSameOrigin ? request.headers : {};
  if (!showsOutcome) return { ...request, url, headers };
  const bodiless = Object.entries(headers).filter(([name]) => !name.startsWith("content-"));
  return { url, method: "GET", headers: Object.fromEntries(bodiless) };
}

/** Makes a request under the guard, and again for each redirect. Resolves at the last answer's headers. */
export async function exchange<Answer extends FetchResponse>(
  first: WebRequest,
  { network, signal, isKnownHost }: Route,
  send: (hop: HttpRequest) => Promise<Answer>,
): Promise<Answer & Reply> {
  let request = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { url, method, headers, body } = request;
    const hop: Omit<HttpRequest, "url"> = {
      method,
      headers: { ...OWN_HEADERS, ...headers, host: url.host },
      body: body && [body],
      signal,
    };
    const response = await dial(url, network, (pinned) => send({ ...hop, url: pinned }));
    if (!isKnownHost || !isRedirect(response)) return { ...response, url };
    request = redirected(request, response, isKnownHost);
  }
  throw badRedirect(first.url, `more than ${MAX_REDIRECTS} times`);
}
