import { FLOW } from "../flows/definition.ts";
import { loadFlow } from "../flows/load.ts";
import type { AssetKind } from "../policy/packages/manifest.ts";
import { entryKind } from "../registries/entry.ts";
import { loadRoom, ROOM } from "../rooms/definition.ts";
import { DOMAINS } from "./domains.ts";

/** What a policy package may carry besides producers. */
export const ASSET_KINDS: readonly AssetKind[] = [
  { schema: FLOW, check: loadFlow },
  { schema: ROOM, check: loadRoom },
  entryKind(DOMAINS),
];
