import { unwrap } from "../../../src/core/contracts/result.ts";
import { refusalOf } from "../../support/policy.ts";
import { entryFile, registryStage } from "../registry-stage.ts";

const of = (attempt: (setup: Awaited<ReturnType<typeof registryStage>>) => Promise<unknown>) => async () =>
  refusalOf(attempt(await registryStage()));

const selecting = (ref: string, narrowing: object) =>
  of(async ({ operator, fanIns }) => {
    await operator.registry("fan-in", narrowing);
    unwrap((await fanIns()).select(ref));
  });

const replaying = (changes: object) =>
  of(async ({ fanIns }) => {
    const registry = await fanIns();
    unwrap(registry.replay({ ...unwrap(registry.select("first")).binding, ...changes }));
  });

export default {
  "registry/empty": selecting("first", { only: [] }),
  "registry/entry-unknown": selecting("loudest", {}),
  "registry/entry-disabled": selecting("first", { deny: ["first"] }),
  "registry/entry-conflict": of(({ install }) => install(entryFile("first"))),
  "registry/implementation-unavailable": of(({ install }) =>
    install(entryFile("own", { "implementation/ref": "fan-in:own" })),
  ),
  "registry/binding-stale": replaying({ revision: 2 }),
  "registry/binding-mismatch": replaying({ digest: `sha256:${"0".repeat(64)}` }),
};
