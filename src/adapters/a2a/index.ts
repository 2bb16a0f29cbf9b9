import { ok } from "../../core/contracts/result.ts";
import type { Family } from "../../core/ports/family.ts";
import { AgentDefinition, type AgentsOptions } from "./definition.ts";

export type { AgentDefinition, AgentsOptions };

const GUIDE = `A remote agent speaks the A2A protocol. Once added, it takes tasks at \`a2a://alias\`.

A definition has:
- \`url\`: where the agent is.
- \`cardPath\`: where its card is, if not at \`.well-known/agent-card.json\` below \`url\`.
- \`headers\`: sent with each request to the origin of \`url\`.
- \`name\`: what to call it, if not the name on its card.

\`discover\` takes \`source\`, an agent's URL on a host that has been read from before. There is no directory to search.

To \`add\`: \`{"alias":"planner","definition":{"url":"https://planner.example"}}\`
`;

export const agentsFamily = (options: AgentsOptions): Family<AgentDefinition> => ({
  name: "agents",
  summary: "Adds and switches remote agents that take tasks.",
  folder: "agents",
  schemeOf: () => "a2a",
  definition: AgentDefinition,
  guide: GUIDE,
  discover: async ({ source }, isKnownHost) =>
    source === undefined ? ok([]) : (await import("./attach.ts")).discoverAgent(source, isKnownHost, options),
  attach: async (alias, definition, context) =>
    (await import("./attach.ts")).attachAgent(alias, definition, context, options),
});
