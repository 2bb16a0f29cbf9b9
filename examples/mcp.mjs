// Connects a model to an MCP server: the reference one for files, which is among the development dependencies.
//   node examples/mcp.mjs
import { fileURLToPath } from "node:url";
import { createEngine } from "fenceline";
import { scriptedModel } from "fenceline/testing";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const mcpServers = {
  files: {
    command: "node",
    args: [here("../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), here("shop")],
    // The model is offered only these, and the first runs without asking.
    tools: ["list_directory", "write_file"],
    read: ["list_directory"],
  },
};

// A real model is a name, such as "anthropic/claude-sonnet-4-5". This one needs no key.
const model = scriptedModel([
  "```READ (worker://~/_plurnk/tools/files.md)\n```",
  '```files (list_directory)\n{"path":"."}\n```\n\n```WAIT\n```',
  ({ user }) => `\`\`\`KILL\nIt has ${user.match(/(?<=^\d+:\[DIR\] ).+/gm).join(" and ")}.\n\`\`\``,
]);

const engine = await createEngine({ storage: ":memory:", model, settings: { mcpServers } });
const workspace = await engine.workspace({});
const { content } = await workspace.run("Which folders does the shop have?").result;
console.log(content);
await engine.close();
