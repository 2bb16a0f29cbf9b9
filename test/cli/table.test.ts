import { expect, test } from "vitest";
import { type Command, checkWords, findCommand, flagsOf } from "../../src/adapters/cli/command.ts";
import { complete } from "../../src/adapters/cli/complete.ts";
import { readFlags } from "../../src/adapters/cli/flags.ts";
import { helpFor } from "../../src/adapters/cli/help.ts";

const load = async () => async () => 0;
const set: Command = {
  about: "Set limits",
  words: "NAME=VALUE…",
  flags: ["json"],
  ownFlags: { expires: { value: "WHEN", about: "How long it holds", choices: ["7d", "30d"] } },
  examples: ["shop limits set a=1"],
  load,
};
const copy: Command = { about: "Copy", words: "FILE [to]", load };
const program: Command = {
  about: "Top",
  commands: { shop: { about: "Shop", commands: { copy, limits: { about: "Limits", commands: { set } } } } },
};

test("a subcommand has its own words, flags and help", () => {
  const found = findCommand(program, ["shop", "limits", "set", "a=1", "--expires", "7d", "--json"]);
  expect(readFlags(found.rest, found.name, flagsOf(found.command))).toEqual({
    values: { expires: "7d", json: true },
    words: ["a=1"],
  });
  expect(helpFor(found)).toMatch(/^Usage: fenceline shop limits set .*--expires WHEN.*fenceline shop limits set a=1/s);
  expect(helpFor(findCommand(program, ["shop"]))).toMatch(/copy FILE \[to\] +Copy\n +limits <command> +Limits/);
});

test.each([
  [["shop", "copy"], "`shop copy` needs FILE."],
  [["shop", "copy", "a", "b", "c"], '`shop copy` does not take "c".'],
  [["shop", "limits", "set"], "needs NAME=VALUE…"],
  [["shop", "constructor"], "There is no command shop constructor."],
])("%j is refused", (args, detail) => {
  const found = findCommand(program, args);
  expect(() => checkWords(found, found.rest)).toThrow(detail);
});

test.each([
  [["s"], ["shop"]],
  [
    ["shop", ""],
    ["copy", "limits"],
  ],
  [["shop", "limits", "set", "--e"], ["--expires"]],
  [
    ["shop", "limits", "set", "--expires", ""],
    ["7d", "30d"],
  ],
  [["shop", "copy", ""], []],
])("%j completes to %j", (args, words) => {
  expect(complete(program, args).map((line) => line.split("\t")[0])).toEqual(words);
});
