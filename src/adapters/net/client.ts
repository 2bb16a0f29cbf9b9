import type { $Fetch } from "ofetch";
import { type Bytes, Chunks, type Fetch, type FetchInit, type FetchResponse } from "./fetch.ts";

export interface HttpRequest {
  url: string;
  headers: Record<string, string>;
  /** By default a POST if there is a body, and otherwise a GET. */
  method?: string;
  body?: Bytes[];
  signal: AbortSignal;
}

/** Makes exactly one request and resolves at its headers, whatever the status. Rejects if no response came. */
export type Send = (request: HttpRequest) => Promise<FetchResponse>;

/** Touching Node's own `Headers` loads the whole of its `fetch`, which is a fifth of a launch. Ours are all in lower case. */
class PlainHeaders extends Map<string, string> {
  constructor(headers: Record<string, string> = {}) {
    super(Object.entries(headers));
  }
}

/** ofetch would test a `body` against Node's own `FormData`, at the same cost, so chunks go past it under another name. */
type Options = FetchInit<Bytes> & { chunks?: Chunks };

async function clientOn(fetch: Fetch): Promise<$Fetch> {
  const { createFetch } = await import("ofetch");
  const plain = (url: string, { chunks, ...init }: Options): Promise<FetchResponse> =>
    "takesChunks" in fetch ? fetch(url, { ...init, body: chunks }) : fetch(url, { ...init, body: chunks?.join() });
  // ofetch asks for the whole of `fetch`, but for a stream it reads only what `FetchResponse` has.
  return createFetch({
    fetch: plain as unknown as typeof globalThis.fetch,
    Headers: "takesChunks" in fetch ? (PlainHeaders as unknown as typeof Headers) : undefined,
  });
}

export function httpClient(fetch: Fetch): Send {
  let loading: Promise<$Fetch> | undefined;
  return async ({ url, method, headers, body, signal }) => {
    loading ??= clientOn(fetch);
    const options = {
      method: method ?? (body ? "POST" : "GET"),
      headers,
      chunks: body && new Chunks(body),
      signal,
      // Following a redirect would hand the headers, and the key among them, to whoever it names.
      redirect: "manual",
      responseType: "stream",
      ignoreResponseError: true,
      retry: false,
    } as const;
    return (await loading).raw(url, options);
  };
}

/** The body as text, a piece at a time. */
export async function* textPieces({ body }: FetchResponse): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const chunk of body ?? []) yield decoder.decode(chunk, { stream: true });
}

/** The body as text. Reading stops once there is more than `limit` of it. */
export async function readText(response: FetchResponse, limit: number): Promise<string> {
  let text = "";
  for await (const piece of textPieces(response)) {
    text += piece;
    if (text.length > limit) break;
  }
  return text;
}
