import process from "node:process";
import { type EngineOptions, hostEngine } from "../src/adapters/host/index.ts";
import { nodeFetch } from "../src/adapters/net/node-fetch.ts";
import { openLibsql } from "../src/adapters/storage/libsql.ts";
import type { StorageOptions } from "../src/adapters/storage/open.ts";
import type { Engine, Storage } from "../src/core/api.ts";
import { unwrap } from "../src/core/contracts/result.ts";

export type { NodeKey } from "../src/adapters/federation/index.ts";
export type { Unstorage } from "../src/adapters/files/unstorage.ts";
export { unstorageFiles } from "../src/adapters/files/unstorage.ts";
export type { ExtensionOptions } from "../src/adapters/host/extensions.ts";
export type { AiSdkModel, AiSdkOptions } from "../src/adapters/providers/ai-sdk.ts";
export { fromAiSdk } from "../src/adapters/providers/index.ts";
export type { Server as DatabaseServer } from "../src/adapters/storage/remote.ts";
export type { Environment } from "../src/adapters/system/programs.ts";
export { generateKeys, signerOf } from "../src/adapters/system/signing.ts";
export {
  defineFormat,
  defineScheme,
  defineTool,
  type HostContext,
  type HostFormat,
  type HostScheme,
  type Tool,
} from "../src/adapters/tools/index.ts";
export * from "../src/core/api.ts";
export type { EngineOptions, StorageOptions };

// The same relative path holds from this folder and from the bundle in dist/.
const built = (name: string): URL => new URL(`../dist/${name}.js`, import.meta.url);
const workers = {
  searchWorker: built("search-worker"),
  calculatorWorker: built("calculator-worker"),
  toolWorker: built("tool-worker"),
  policyWorker: built("policy-worker"),
};

/** Opens an engine. Close it when done: that stops its commands and settles its database. */
export const createEngine = (options: EngineOptions = {}): Promise<Engine> =>
  hostEngine({ fetch: nodeFetch, ...workers, env: process.env }, options);

/** The journal's storage alone, for an engine on ports of your own. */
export const openStorage = async (location: string | StorageOptions): Promise<Storage> =>
  unwrap(await openLibsql(location, { env: process.env }));
