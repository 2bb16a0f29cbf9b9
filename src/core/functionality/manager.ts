import { type Authority, admit } from "../authority/policy.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { parseJson } from "../contracts/json.ts";
import { done, fail, ok } from "../contracts/result.ts";
import type { Executor } from "../ports/executor.ts";
import type { Family } from "../ports/family.ts";
import { type Author, type Definitions, VERBS, type Verb } from "./definitions.ts";
import { MEMBERS } from "./members.ts";
import { jsonTask } from "./task.ts";
import { FILE_READ } from "./toolset.ts";

const GUIDE: Record<Verb, string> = {
  list: "every definition and its state",
  discover: "candidates; it changes nothing",
  add: '{"alias","definition"}: saves and enables',
  enable: '{"alias"}: publishes it, or tries again',
  disable: '{"alias"}: withdraws it',
  remove: '{"alias"}: forgets it',
};

interface Caller {
  authority: Authority;
  author: Author;
  checkout: Checkout | undefined;
}

/** The executor that manages a family: its targets are the six verbs. */
export const managerOf = (
  family: Family,
  definitions: Definitions,
  { authority, author, checkout }: Caller,
): Executor => ({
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
    const file = verb === "discover" && input.value.source === undefined ? family.discoversIn : undefined;
    const admitted = file || (verb === "discover" && family.name === MEMBERS) ? admit(authority, FILE_READ) : done;
    if (!admitted.ok) return admitted;
    // To a model, a file that is not a member is not there.
    const isHidden = file !== undefined && author === "model" && !checkout?.has(file);
    return ok({
      effect: verb === "list" || verb === "discover" ? "read" : "host",
      tool: verb,
      command: `${family.name} ${verb} ${JSON.stringify(input.value)}`,
      ...jsonTask(async ({ signal }) =>
        isHidden ? ok([]) : definitions.perform(family, verb, input.value, { author, authority }, signal),
      ),
    });
  },
});
