export type Bytes = Uint8Array<ArrayBuffer>;

/** A request body in pieces, which are written as they are instead of being copied into one buffer. */
export class Chunks {
  readonly list: readonly Bytes[];
  readonly byteLength: number;

  constructor(list: readonly Bytes[]) {
    this.list = list;
    this.byteLength = list.reduce((sum, chunk) => sum + chunk.byteLength, 0);
  }

  /** For a `fetch` that needs one buffer. This is faster than a `Blob` of the chunks. */
  join(): Bytes {
    const joined = new Uint8Array(this.byteLength);
    let offset = 0;
    for (const chunk of this.list) {
      joined.set(chunk, offset);
      offset += chunk.byteLength;
    }
    return joined;
  }
}

export interface FetchInit<Body> {
  method: string;
  headers: Headers;
  body?: Body;
  signal: AbortSignal;
  redirect: "manual";
}

export interface FetchResponse {
  status: number;
  headers: { get(name: string): string | null; entries(): Iterable<[string, string]> };
  /** Leaving the iteration early closes the connection. */
  body: AsyncIterable<Uint8Array> | null;
}

export interface ChunkedFetch {
  (url: string, init: FetchInit<Chunks | Bytes>): Promise<FetchResponse>;
  readonly takesChunks: true;
}

/** The little of `fetch` that we use. Any platform's own fits. */
export type Fetch = ChunkedFetch | ((url: string, init: FetchInit<Bytes>) => Promise<FetchResponse>);
