import * as v from "valibot";
import { wordsOf } from "../../../core/authority/prefixes.ts";
import { parseJson } from "../../../core/contracts/json.ts";
import { Problem } from "../../../core/contracts/result.ts";
import { misuse } from "../flags.ts";
import { citation } from "../problems.ts";
import { paint, visibleLine } from "../terminal.ts";
import { columns } from "../tui/layout.ts";
import { remark } from "../view/blocks.ts";
import type { Conversation } from "./conversation.ts";

const Text = v.optional(v.string());
const Entry = v.object({
  alias: v.string(),
  state: Text,
  summary: Text,
  problem: v.optional(Problem),
  definition: v.optional(v.unknown()),
});
type Entry = v.InferOutput<typeof Entry>;

interface Family {
  /** What `add` takes after the alias, besides a definition in JSON. */
  shorthand: string;
  define(text: string, alias: string): unknown;
  none: string;
}

export const FAMILIES = {
  members: {
    shorthand: "GLOB",
    define: (glob) => ({ glob }),
    none: "There are no rules of your own, so the model sees what git tracks.",
  },
  mcp: {
    shorthand: "URL|COMMAND",
    define(text) {
      if (/^https?:\/\//.test(text)) return { url: text };
      const [command, ...args] = wordsOf(text) ?? [];
      if (!command) throw misuse("That is not one plain command.", "Give the definition as JSON instead.");
      return { command, args };
    },
    none: "There are no MCP servers.",
  },
  skills: {
    shorthand: "FOLDER",
    define: (source, alias) => ({ name: source.split("/").findLast(Boolean) ?? alias, source }),
    none: "There are no skills. Those in .agents/skills need no adding.",
  },
} satisfies Record<string, Family>;

function describe({ state, summary, problem, definition }: Entry): string {
  const colour = state === "active" ? "green" : problem ? "red" : "dim";
  return [
    state && paint(colour, visibleLine(state)),
    visibleLine(problem ? problem.detail + citation(problem) : (summary ?? "")),
    definition !== undefined && paint("dim", visibleLine(JSON.stringify(definition))),
  ]
    .filter(Boolean)
    .join("  ");
}

/** `/members`, `/mcp` and `/skills`: the verbs that every family has. */
export async function manage(
  name: keyof typeof FAMILIES,
  { workspace, ui }: Conversation,
  text: string,
): Promise<void> {
  const family: Family = FAMILIES[name];
  const usage = `/${name} takes: discover [WORDS], add ALIAS ${family.shorthand}|JSON, enable ALIAS, disable ALIAS, remove ALIAS.`;
  const [, verb = "", words = "", alias = "", given = ""] = /^(\S*)\s*((\S*)\s*(.*))$/s.exec(text) ?? [];

  function call(): Promise<unknown> {
    if (verb === "" || verb === "list") return workspace.manage(name, "list");
    if (verb === "discover") return workspace.manage(name, verb, words ? { query: words } : {});
    if (verb === "add" && given) {
      const definition = /^\{\s*"/.test(given) ? parseJson(given) : family.define(given, alias);
      return workspace.manage(name, verb, { alias, definition });
    }
    if ((verb === "enable" || verb === "disable" || verb === "remove") && alias && !given)
      return workspace.manage(name, verb, { alias });
    throw misuse(usage);
  }

  const entries = v.parse(v.array(Entry), [await call()].flat());
  const pairs = entries.map((entry): [string, string] => [paint("bold", visibleLine(entry.alias)), describe(entry)]);
  ui.print(
    pairs.length > 0
      ? (width) => columns(pairs, width)
      : remark(verb === "discover" ? "Nothing was found." : family.none),
  );
  if (!verb) ui.print(remark(usage));
}
