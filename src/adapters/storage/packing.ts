import type { Bytes } from "../net/fetch.ts";

/** The zlib format. Its wrapper costs six bytes, and its checksum catches damage inside a row, which SQLite cannot see. */
export interface Packing {
  pack(content: Uint8Array | string): Bytes | Promise<Bytes>;
  /** Fails if the bytes are damaged. */
  unpack(packed: Bytes): Uint8Array | Promise<Uint8Array>;
}

async function through(stream: GenericTransformStream, content: Uint8Array | string): Promise<Bytes> {
  const output = new Blob([content as BlobPart]).stream().pipeThrough(stream);
  return new Uint8Array(await new Response(output).arrayBuffer());
}

/** For a runtime with no `node:zlib`. */
export const streamPacking: Packing = {
  pack: (content) => through(new CompressionStream("deflate"), content),
  unpack: (packed) => through(new DecompressionStream("deflate"), packed),
};
