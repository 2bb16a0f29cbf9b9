import { existsSync, readFileSync } from "node:fs";
import { parse } from "fenceline/parser";
import { expect, test } from "vitest";

// Real model outputs from the Plurnk project (MIT), kept outside this repository.
const file = new URL("../../../shared/data/recorded-emissions.jsonl", import.meta.url);

test("every recorded emission reads as recorded", ({ skip }) => {
  if (!existsSync(file)) skip("../shared/data/recorded-emissions.jsonl is absent");
  const records = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(records.length).toBeGreaterThan(0);

  for (const { specimen, packet, emission, ops, opsNow, outsideText, bareKills } of records) {
    const { statements, outside } = parse(emission);
    const bare = statements.filter((s) => s.op === "KILL" && !s.target && !s.scope && !s.matcher && !s.metadata);
    expect
      .soft(
        {
          ops: statements.map(({ op }) => (op === "EXEC" ? null : op)),
          outsideText: outside.length > 0,
          uncertain: statements.some(({ doubt }) => doubt?.kind === "uncertain-end"),
          bareKills: bare.length,
        },
        `${specimen} ${packet}`,
      )
      .toEqual({ ops: opsNow ?? ops, outsideText, uncertain: false, bareKills });
  }
});
