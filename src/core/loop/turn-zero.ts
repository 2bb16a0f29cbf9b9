import { parse, render, type Statement } from "../../parser/index.ts";
import { below } from "../address/globs.ts";
import { admit } from "../authority/policy.ts";
import { AGENTS, FOLDER_INSTRUCTIONS, GENERATED, PROJECT_INSTRUCTIONS } from "../checkout/instructions.ts";
import type { Context } from "../effects/context.ts";
import { demandsOf } from "../operations/demands.ts";

/** The folders of generated documents, and what a model should make of each. */
const SHELVES = {
  skills: "READ one that fits the task",
  plurnk: "more executors: READ one to use it",
  tools: "tools: READ one to use it",
  agents: "remote agents",
  members: "rules on which files you see",
};

const block = (heading: string, body = ""): string => `\`\`\`${heading}\n${body && `${body}\n`}\`\`\`\n`;

/** The program that opens a conversation. It orients the model, and shows it the language at work. */
export function turnZero(context: Context): string {
  const { settings, checkout, shared, generated, authority } = context;
  const holds = (folder: string): boolean => below(generated.paths, folder).length > 0;
  const page = settings.filesItems > 0 ? ` <1,${settings.filesItems}>` : "";
  const surveys = [
    ...Object.entries(SHELVES).map(
      ([shelf, aside]) =>
        holds(`${GENERATED}${shelf}/`) && block(`FIND (worker://~/${GENERATED}${shelf}/*.md) <1,-1> <!-- ${aside} -->`),
    ),
    checkout?.members.length && block(`FIND (*)${page} <!-- project files -->`),
    shared.paths.length && block("FIND (worker:///*) <!-- shared entries -->"),
  ];
  const admitted = (program: string): Statement[] =>
    parse(program, { tier: "program" }).statements.filter(
      (statement) => admit(authority, ...demandsOf(statement, context)).ok,
    );
  // A loop that may not use worker://, such as a room's, reads the file itself.
  const instructions = [`worker://~/${PROJECT_INSTRUCTIONS}`, ...(checkout?.has(AGENTS) ? [AGENTS] : [])]
    .map((target) => block(`READ (${target}) <1,-1> <!-- the project's AGENTS.md -->`))
    .find((read) => admitted(read).length > 0);
  const blocks = [
    block("NOTE", "Look around first, then take up the prompt."),
    block("COPY (prompt:///1/1) (worker://~/prompts.md) <-1>"),
    ...(settings.filesItems === 0 ? [] : surveys),
    holds(FOLDER_INSTRUCTIONS) &&
      block(`FIND (worker://~/${FOLDER_INSTRUCTIONS}**) <!-- READ one before working in its folder -->`),
    generated.get(PROJECT_INSTRUCTIONS) && instructions,
  ];
  return render(admitted(blocks.filter(Boolean).join("")));
}
