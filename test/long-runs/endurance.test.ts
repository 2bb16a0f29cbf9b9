import fc from "fast-check";
import type { SeenPacket } from "fenceline/testing";
import { expect, test } from "vitest";
import { answer, op } from "../support/harness.ts";
import { budgetOf, counted, play, prose, tokensOf, turnOf, windowWithRoom } from "./support.ts";

const WINDOW = 32_000;
const TREE = { "a.txt": prose(1100), "wide.txt": prose(1100, "漢字の多い行".repeat(8)), "count.txt": "0\n" };

/** The work of one turn. Half-way through, the text turns from English to something much denser. */
const work = (index: number, turns: number) =>
  op("NOTE", `Step ${index} is under way.`) +
  op(`READ (${index < turns / 2 ? "a" : "wide"}.txt) <${index + 1},${index + 10 + (index % 7) * 10}>`) +
  (index % 50 === 0 ? op("EDIT (count.txt) <1>", `${index}`) : "");

const tidy = ({ user }: SeenPacket) =>
  user.includes("nearly full") ? op(`KILL (log:///1/[3-${turnOf(user) - 2}])`) : "";

test.each([
  { turns: 1000, model: "curates", bytesPerToken: 4 },
  { turns: 1000, model: "never curates", bytesPerToken: 4 },
  { turns: 150, model: "curates", bytesPerToken: 1.5 },
  { turns: 150, model: "never curates", bytesPerToken: 1.5 },
])(
  "$turns turns fit 32,000 tokens of $bytesPerToken bytes with a model that $model, and the digest has every packet",
  async ({ turns, model: kind, bytesPerToken }) => {
    const script = (packet: SeenPacket, index: number) => {
      const text = index === turns - 1 ? answer() : work(index, turns) + (kind === "curates" ? tidy(packet) : "");
      return counted(text, packet, bytesPerToken);
    };
    const { result, model, engine, read } = await play(TREE, script, { contextWindow: WINDOW });
    expect([result.status, model.packets.length, read("count.txt")]).toEqual([200, turns, `${turns - 50}\n`]);

    const sizes = model.packets.map((packet) => tokensOf(packet, bytesPerToken));
    expect(Math.max(...sizes)).toBeLessThan(WINDOW);
    expect(Math.max(...sizes)).toBeGreaterThan(WINDOW / 2);
    expect(model.packets.at(-1)?.user).toContain("1:Do the task.");

    const rebuilt = { system: 0, user: 0 };
    for await (const { name, text } of engine.digest()) {
      const message = /^packet\d+\.(system|user)\.md$/.exec(name)?.[1] as keyof typeof rebuilt | undefined;
      if (message) expect(text === model.packets[rebuilt[message]++][message], name).toBe(true);
    }
    expect(rebuilt).toEqual({ system: turns, user: turns });
  },
);

const address = fc.oneof(
  fc.constantFrom("**/READ", "**/NOTE", "**/ops", "1"),
  fc.integer({ min: 1, max: 40 }).map((turn) => `1/${turn}`),
  fc.tuple(fc.nat(40), fc.nat(10)).map(([turn, more]) => `1/[${turn}-${turn + more}]`),
);
const scope = fc.constantFrom("", "", "<1>", "<2,9>", "<5,-1>");
const operation = fc.oneof(
  fc.integer({ min: 1, max: 300 }).map((lines) => op(`READ (a.txt) <1,${lines}>`)),
  fc.integer({ min: 1, max: 120 }).map((lines) => op("NOTE", prose(lines))),
  fc
    .tuple(fc.constantFrom("OPEN", "FOLD", "KILL", "READ"), address, scope)
    .map(([name, path, lines]) => op(`${name} (log:///${path}) ${lines}`)),
);

test("whatever a model reads, notes and curates, each packet is within budget, in order and rightly weighed", async () => {
  const options = { ...(await windowWithRoom(5000)), settings: { maxStrikes: -1 } };
  const turns = fc.array(fc.array(operation, { minLength: 1, maxLength: 4 }), { minLength: 30, maxLength: 30 });
  const holds = fc.asyncProperty(turns, async (script) => {
    const { result, model } = await play(TREE, [...script.map((turn) => turn.join("")), answer()], options);
    expect(result.problem).toBeUndefined();
    for (const { system, user } of model.packets) {
      const weight = Math.ceil((system + user).length / 2);
      expect(user).toContain(`tokensActiveTotal: ${weight} (`);
      expect(weight).toBeLessThanOrEqual(budgetOf(user));
      const addresses = user.match(/^### log:\S+/gm) ?? [];
      expect(addresses).toEqual([...new Set(addresses)].sort(new Intl.Collator("en", { numeric: true }).compare));
    }
  });
  await fc.assert(holds, { seed: 5, numRuns: 4, endOnFailure: true });
});
