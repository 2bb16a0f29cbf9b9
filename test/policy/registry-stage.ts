import { memoryStorage } from "fenceline/testing";
import { system as realSystem } from "../../src/adapters/system/index.ts";
import { ASSET_KINDS } from "../../src/core/engine/asset-kinds.ts";
import { PolicyNode } from "../../src/core/policy/node.ts";
import { FAN_IN } from "../../src/core/registries/fan-in.ts";
import { registry } from "../../src/core/registries/registry.ts";
import { governed } from "../support/policy.ts";

/** A package's file that holds one fan-in entry. */
export const entryFile = (ref = "best-two", changes: object = {}) => ({
  [`${ref}.json`]: JSON.stringify({
    schema: "semantic-registry-entry.v1",
    domain: "fan-in",
    "entry/ref": ref,
    "entry/revision": 1,
    "implementation/ref": "fan-in:concatenate",
    data: { take: 2, separator: " + " },
    ...changes,
  }),
});

/** An operator, and a second node on the same storage whose clock can be moved. `fanIns` reads the latest policy. */
export async function registryStage() {
  const [storage, clock] = [memoryStorage(), { aheadMs: 0 }];
  const setup = await governed({ storage });
  const { settings } = setup.engine;
  const system = { ...realSystem, now: () => Date.now() + clock.aheadMs };
  const node = new PolicyNode({ storage, system, settings, assetKinds: async () => ASSET_KINDS });
  const held = registry(FAN_IN, node, settings);
  return { ...setup, node, clock, settings, fanIns: () => node.catchUp().then(() => held) };
}
