import { isRecord } from "../../core/contracts/json.ts";
import { schemeOf } from "../../core/streams/address.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import { attempt } from "../system/errors.ts";
import type { Connection } from "./connection.ts";
import type { ServerTool } from "./listing.ts";

const LONGEST_PROSE = 4000;

const prose = (text = ""): string => clip(text.trim(), LONGEST_PROSE);

/** Some servers write keys in another order each time they start. */
const withSortedKeys = (_key: string, value: unknown): unknown =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

function section({ name, description, inputSchema }: ServerTool): string {
  const schema = attempt(() => JSON.stringify({ ...inputSchema, $schema: undefined }, withSortedKeys));
  return [`## ${oneLine(name)}`, prose(description), schema && `Input: ${schema}`].filter(Boolean).join("\n");
}

function addresses({ client, server }: Connection): string {
  const { resources, prompts } = client.getServerCapabilities() ?? {};
  const lists = [resources && "resources", prompts && "prompts"].filter(Boolean);
  return lists.map((list) => `READ (${schemeOf(server.alias)}:///${list}) lists its ${list}.`).join(" ");
}

/** The server's instructions may speak of any of its tools, so they are shown only `withInstructions`. */
export function documentOf(connection: Connection, tools: readonly ServerTool[], withInstructions: boolean): string {
  const { client, server } = connection;
  const usage = tools.length > 0 && [
    "The target is a tool and the body is its input, as JSON. The result arrives in a later turn.",
    `\`\`\`${server.alias} (${oneLine(tools[0]?.name ?? "")})\n{…}\n\`\`\``,
    `Tools: ${oneLine(tools.map(({ name }) => name).join(", "))}`,
  ];
  const instructions = withInstructions && prose(client.getInstructions());
  return [
    ...(usage || ["It has no tools."]),
    addresses(connection),
    ...tools.map(section),
    instructions && `## From the server\n${instructions}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
