import { parseJson } from "../contracts/json.ts";
import { fail, ok } from "../contracts/result.ts";
import type { Executor } from "../ports/executor.ts";
import type { Family } from "../ports/family.ts";
import { type Author, type Definitions, VERBS, type Verb } from "./definitions.ts";
import { jsonTask } from "./task.ts";

const GUIDE: Record<Verb, string> = {
  list: "every definition and its state",
  discover: "candidates; it changes nothing",
  add: '{"alias","definition"}: saves and enables',
  enable: '{"alias"}: publishes it, or tries again',
  disable: '{"alias"}: withdraws it',
  remove: '{"alias"}: forgets it',
};

/** The executor that manages a family: its targets are the six verbs. */
export const managerOf = (family: Family, definitions: Definitions, author: Author): Executor => ({
  name: family.name,
  summary: family.summary,
  takesJson: true,
  traits: ["web"],
  tools: VERBS,
  document: (allowed) =>
    [
      `Write \`${family.name} (verb)\` with a JSON body. A change holds from the next turn.`,
      ...VERBS.filter(allowed).map((verb) => `- ${verb}: ${GUIDE[verb]}`),
      family.guide,
    ].join("\n"),
  async prepare({ target, body, options }) {
    const verb = VERBS.find((name) => name === target?.raw);
    if (!verb)
      return fail(404, "unknown-tool", `${family.name} needs a verb as its target.`, {
        recovery: `The verbs are ${VERBS.join(", ")}.`,
      });
    if (Object.keys(options).length > 0)
      return fail(400, "bad-options", `${family.name} takes no options.`, { recovery: "Put the JSON in the body." });
    const input = definitions.check(family, verb, body.trim() ? parseJson(body) : {}, author);
    if (!input.ok) return input;
    return ok({
      effect: verb === "list" || verb === "discover" ? "read" : "host",
      tool: verb,
      command: `${family.name} ${verb} ${JSON.stringify(input.value)}`,
      ...jsonTask(({ signal }) => definitions.perform(family, verb, input.value, author, signal)),
    });
  },
});
