import { pipeline, type Transform } from "node:stream";
import { createBrotliDecompress, createGunzip, createInflate } from "node:zlib";
import { FencelineError } from "../../core/contracts/result.ts";
import type { Reply } from "./exchange.ts";
import { quote, tooLarge } from "./problems.ts";

const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createGunzip],
  ["x-gzip", createGunzip],
  ["deflate", createInflate],
  ["br", createBrotliDecompress],
]);

export const hasNoBody = ({ status, headers }: Reply): boolean =>
  [204, 205, 304].includes(status) || headers.get("content-length") === "0";

/** In lower case and with no parameters. Empty if the server named none. */
export const declaredType = ({ headers }: Reply): string =>
  (headers.get("content-type") ?? "").replace(/;.*/s, "").trim().toLowerCase();

export const isEventStream = (reply: Reply): boolean => declaredType(reply) === "text/event-stream";

/** The body, decompressed only as fast as it is read. It fails once more than `maxBytes` have come out. */
export async function* chunksOf(reply: Reply, maxBytes = Infinity): AsyncGenerator<Uint8Array> {
  if (!reply.body || hasNoBody(reply)) return;
  const coding = reply.headers.get("content-encoding")?.toLowerCase() || "identity";
  const decompressor = DECOMPRESSORS.get(coding)?.();
  if (!decompressor && coding !== "identity") throw new Error(`its body is in the unknown encoding ${quote(coding)}`);
  // A failure on either side surfaces below, in the reading.
  if (decompressor) pipeline(reply.body, decompressor, () => {});

  let size = 0;
  for await (const chunk of decompressor ?? reply.body) {
    size += chunk.byteLength;
    if (size > maxBytes) throw new FencelineError(tooLarge(reply.url.host, maxBytes));
    yield chunk;
  }
}
