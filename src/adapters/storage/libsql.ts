import { deflateSync, inflateSync } from "node:zlib";
import type { Result } from "../../core/contracts/result.ts";
import type { Storage } from "../../core/ports/storage.ts";
import type { Bytes } from "../net/fetch.ts";
import type { Environment } from "../system/programs.ts";
import { type ConnectionOptions, openConnection } from "./connection.ts";
import { type Driver, openWith, type StorageOptions } from "./open.ts";
import type { Packing } from "./packing.ts";
import { isRemote } from "./remote-address.ts";
import { JOURNAL } from "./schema.ts";

const packing: Packing = {
  pack: (content) => deflateSync(content, { level: 1 }) as Bytes,
  unpack: (packed) => inflateSync(packed),
};

/** Storage in a libSQL database: on a server, or at a `file:` URL, a plain path or `:memory:`. */
export function openLibsql(
  location: string | StorageOptions,
  { env = {}, ...local }: ConnectionOptions & { env?: Environment } = {},
): Promise<Result<Storage>> {
  const connect: Driver["connect"] = async (server) =>
    isRemote(server.url)
      ? (await import("./remote.ts")).openRemote(server)
      : openConnection(server.url, JOURNAL, local);
  return openWith({ connect, packing }, location, env);
}
