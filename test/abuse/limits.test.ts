import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { user } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const SCRIPT = fileURLToPath(new URL("past-limits.mjs", import.meta.url));

const ANSWERS = {
  "characters in a text": /more than 16000000 characters/,
  "fence lines in a text": /more than 100000 fence lines/,
  "characters in a pattern": /1 to 4096 characters/,
  "brackets in an XPath": /more than 32 deep/,
  "brackets in a JSONPath": /more than 32 deep/,
  "functions in a JSONPath": /more than 4 deep/,
  "a file to read": /^413 huge\.txt .* limit is 104857600/,
  "a file to edit": /^413 huge\.txt .* limit is 104857600/,
  "a file to search": /too large.* not searched: huge\.txt/,
  "characters in a glob": /^400 .* more than 4,096 characters/,
  "ways that a glob can match": /^400 .* too many ways/,
  "time for a pattern": /^400 .* ran out of time on a\.txt/,
  "matches in a text": /^413 .* more than 1000000 times/,
  "text for a JSONPath": /too large.* not searched: wide\.json/,
  "text for words": /too large.* not searched: wide\.json/,
  "text for symbols": /too large.* not searched: wide\.js/,
  "a command's variable": /^400 .*env\.A/,
  "a skill's file": /^413 /,
  "a jq filter": /^413 .* 16384 characters/,
  "a tool's result": /^500 .* longer than 8388608 characters/,
  "a tool's name": /^400 .* name that cannot be used/,
  "a worker's name": /^400 .* cannot name a worker/,
  "steps in a flow": /^413 .* steps .*256/,
  "steps that a flow takes": /^400 .* more than 1024 steps/,
  "participants in a room": /^413 .* participants .*16/,
  "rounds in a room": /^400 .* from 1 to 64/,
  "the life of a room": /^400 .* from 1 to 2592000000/,
  "an endless request": /^413 .* over 16777216 bytes/,
  "nesting in a request": /^400 .* more than 64 deep/,
  "selectors in `only`": /^400 .* 16 selectors in only/,
  "selectors in `deny`": /^400 .* 64 in deny/,
};

// The cap is a flag of Node's, so the other runtimes would only repeat this.
test.skipIf(process.versions.bun || process.versions.deno)("input past a limit is refused in 128 MiB", async () => {
  const command = [process.execPath, "--max-old-space-size=128", SCRIPT];
  const { stdout, stderr, code } = await user(process.cwd()).fenceline([scratch()], { command });
  expect([code, stderr]).toEqual([0, ""]);
  const answers = stdout.trim().split("\n");
  expect(Object.fromEntries(answers.map((line) => JSON.parse(line)))).toEqual(
    Object.fromEntries(Object.entries(ANSWERS).map(([limit, answer]) => [limit, expect.stringMatching(answer)])),
  );
});
