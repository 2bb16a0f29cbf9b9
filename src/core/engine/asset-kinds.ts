import type { AssetKind } from "../policy/packages/manifest.ts";

/** What a policy package may carry besides producers. */
export const ASSET_KINDS: readonly AssetKind[] = [];
