import fc from "fast-check";
import type { CapabilityPolicy, LogRow, Workspace } from "fenceline";
import { createEngine } from "fenceline/core";
import { expect, test } from "vitest";
import { op } from "../support/harness.ts";
import { crew, fork, send, WAIT, work } from "./support.ts";
import { dice, FOREVER, world } from "./world.ts";

type Selector = NonNullable<CapabilityPolicy["deny"]>[number];

/** Operations whose rows show whether they were admitted, each with all that it demands. */
const PROBES: [heading: string, demands: Selector[]][] = [
  ["READ (worker:///none)", [{ operation: "READ", access: "observe", scheme: "worker" }]],
  ["READ (prompt:///9/9)", [{ operation: "READ", access: "observe", scheme: "prompt" }]],
  ["FIND (worker:///none)", [{ operation: "FIND", access: "observe", scheme: "worker" }]],
  ["KILL (worker:///none)", [{ operation: "KILL", access: "mutate", scheme: "worker" }]],
  ["KILL (worker://nobody)", [{ operation: "KILL", access: "control", scheme: "worker" }]],
  [
    "BARE (prompt:///9/9)",
    [
      { operation: "BARE", access: "execute" },
      { operation: "BARE", access: "observe", scheme: "prompt" },
    ],
  ],
  [
    "COPY (prompt:///9/9) (worker:///none)",
    [
      { operation: "COPY", access: "observe", scheme: "prompt" },
      { operation: "COPY", access: "mutate", scheme: "worker" },
    ],
  ],
];
const PROBE = PROBES.map(([heading]) => op(`${heading} <!-- probe -->`)).join("");

/** The rule as it is written: every demand passes every policy, one by one. */
function naively(policies: CapabilityPolicy[]) {
  const fits = (demand: Selector) => (selector: Selector) =>
    Object.entries(selector).every(([field, value]) => demand[field as keyof Selector] === value);
  const passes = (demand: Selector) =>
    policies.every(({ only, deny }) => !deny?.some(fits(demand)) && (!only || only.some(fits(demand))));
  return PROBES.map(([, demands]) => demands.every(passes));
}

const selector = fc
  .record(
    {
      operation: fc.constantFrom("READ", "FIND", "KILL", "COPY", "BARE"),
      access: fc.constantFrom("observe", "observe", "mutate", "execute"),
      scheme: fc.constantFrom("prompt", "worker"),
    },
    { requiredKeys: [] },
  )
  .map((fields) => ({ ...fields }) as Selector);

/** Whatever else it takes away, it leaves the means to delegate, so that chains get long. */
const policy: fc.Arbitrary<CapabilityPolicy> = fc.oneof(
  fc.constant({}),
  fc.record({
    deny: fc.array(
      selector.filter(({ operation, access }) => Boolean(operation ?? access)),
      { maxLength: 1 },
    ),
  }),
  fc
    .array(
      selector.filter((fields) => Object.keys(fields).length > 0),
      { minLength: 3, maxLength: 8 },
    )
    .map((only) => ({ only: [...only, ...(["WORK", "FORK", "SEND"] as const).map((operation) => ({ operation }))] })),
);

/** One run: the host may fork the conversation first, sets its layer, and gives it a chain of delegations to make. */
const round = fc.record({
  forks: fc.boolean(),
  own: policy,
  loop: policy,
  chain: fc.array(fc.record({ how: fc.constantFrom("WORK", "FORK", "SEND"), to: fc.nat() }), {
    minLength: 1,
    maxLength: 3,
  }),
});

const admitted = (log: LogRow[]) =>
  log
    .filter(({ facts }) => facts?.aside === "probe")
    .slice(-PROBES.length)
    .map(({ status }) => status !== 403);

test("no chain of delegation widens authority", async () => {
  const property = fc.asyncProperty(
    policy,
    policy,
    fc.array(round, { minLength: 2, maxLength: 4 }),
    async (service, shared, rounds) => {
      const programs = new Map<string, string>();
      const next = (name: string) => () => {
        const program = programs.get(name);
        programs.delete(name);
        return program ?? op("KILL", "done");
      };
      const model = crew(new Proxy({}, { get: (_, name: string) => Array(99).fill(next(name)) }));
      const ports = world({ ...dice(0), chance: () => false }).ports();
      const engine = createEngine({ ports, model, settings: { capabilities: service, leaseMs: FOREVER } });
      let conversation: Workspace = await engine.workspace({ settings: { capabilities: shared } });
      // The policies that were over each worker's maker when it was made.
      const bounds = new Map<string, CapabilityPolicy[]>([["main", []]]);
      let [finished, layer, count] = [[] as string[], {} as CapabilityPolicy, 0];

      for (const { forks, own, loop, chain } of rounds) {
        if (forks) {
          const bound = [...(bounds.get(conversation.worker) ?? []), layer];
          [conversation, finished] = [await conversation.fork(), []];
          bounds.set(conversation.worker, bound);
        }
        layer = own;
        await conversation.setCapabilities(own);

        let name = conversation.worker;
        let over = [service, shared, ...(bounds.get(name) ?? []), own, loop];
        const expected = new Map([[name, naively(over)]]);
        for (const { how, to } of chain) {
          const idle = finished.filter((other) => !expected.has(other));
          const old = how === "SEND" ? idle[to % idle.length] : undefined;
          const child = old ?? `w${++count}`;
          programs.set(name, PROBE + (old ? send(old, "Again.") : how === "FORK" ? fork(child) : work(child)) + WAIT);
          if (!old) bounds.set(child, over);
          [name, over] = [child, [...over, ...(bounds.get(child) ?? [])]];
          expected.set(name, naively(over));
        }
        programs.set(name, PROBE);
        await conversation.run("Go.", { capabilities: loop }).result;

        for (const [worker, verdicts] of expected)
          expect(admitted(await conversation.log(worker)), worker).toEqual(verdicts);
        finished = [...new Set([...finished, ...[...expected.keys()].slice(1)])];
      }
      await engine.close();
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 40 });
});
