import { join } from "node:path";
import { scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { answer, op, testEngine } from "../support/harness.ts";
import { scratch } from "../support/scratch.ts";

const TURNS = 520;

test("a stream of more records than are read at once reopens, lists and forks whole", async () => {
  const storage = join(scratch(), "journal.db");
  const model = scriptedModel((_, index) => (index < TURNS - 1 ? op(`EDIT (worker:///n) <-1>`, `${index}`) : answer()));
  const first = await testEngine({ storage, model });
  const written = await first.workspace({ name: "long" });
  expect((await written.run("Count.").result).status).toBe(200);
  const log = JSON.parse(JSON.stringify(await written.log()));
  await first.close();

  const workspace = await (await testEngine({ storage })).workspace({ name: "long" });
  expect(await workspace.log()).toEqual(log);
  expect(await workspace.turns()).toHaveLength(TURNS);
  const fork = await workspace.fork({ after: "1/510" });
  expect(await fork.log()).toEqual(log.filter(({ turn }) => turn <= 510));
});
