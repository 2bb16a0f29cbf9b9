import * as v from "valibot";
import type { Family } from "../../core/ports/family.ts";
import { schemeOf } from "../../core/streams/address.ts";
import { McpDefinition, PROJECT_FILE, pointsAtProject } from "./definition.ts";
import type { McpOptions } from "./options.ts";

export type { McpOptions };
export { McpDefinition };

const GUIDE = `An added server's tools are targets of an executor named after its alias.

A definition has either:
- \`command\`, with optional \`args\`, \`env\` and \`cwd\`: a program that speaks MCP on its standard input and output.
- \`url\`, with optional \`headers\`: a server that speaks streamable HTTP.

It may also have \`tools\`, the only tools to offer.

\`discover\` lists the servers in the project's .mcp.json, or in \`mcpServers\` JSON given as the text \`source\`; \`query\` narrows them. It starts nothing, and there is no directory to search.

To \`add\`: \`{"alias":"docs","definition":{"url":"https://docs.example/mcp"}}\`
`;

/** The protocol's client is loaded when the first server is attached. */
export function mcpFamily(given: McpOptions): Family<McpDefinition> {
  const options = { ...given, secrets: [...given.secrets] };
  return {
    name: "mcp",
    summary: "Adds and switches MCP servers, which give tools.",
    folder: "tools",
    schemeOf,
    discoversIn: PROJECT_FILE,
    runsProjectCode(written) {
      const parsed = v.safeParse(McpDefinition, written);
      return parsed.success && pointsAtProject(parsed.output);
    },
    definition: McpDefinition,
    guide: GUIDE,
    discover: async (query) => (await import("./discover.ts")).discoverServers(query, options.root),
    attach: async (alias, definition, context) =>
      (await import("./attach.ts")).attachServer(alias, definition, context, options),
  };
}
