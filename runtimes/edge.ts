export { createEngine, type EngineOptions, openStorage } from "../src/adapters/edge/index.ts";
export { unstorageFiles } from "../src/adapters/files/unstorage.ts";
export { fromAiSdk } from "../src/adapters/providers/index.ts";
export type { StorageOptions } from "../src/adapters/storage/open.ts";
export { generateKeys, signerOf } from "../src/adapters/system/signing.ts";
export * from "../src/adapters/tools/define.ts";
export * from "../src/core/api.ts";
