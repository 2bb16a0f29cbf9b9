import * as v from "valibot";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Caller, Connection } from "./connection.ts";

const MOST_PAGES = 1000;

const Note = v.fallback(v.optional(v.string()), undefined);
const described = { name: v.string(), description: Note };

const Tool = v.object({ ...described, inputSchema: v.fallback(v.looseObject({}), { type: "object" }) });
const Resource = v.object({ ...described, uri: v.string(), mimeType: Note });
const Template = v.object({ ...described, uriTemplate: v.string(), mimeType: Note });
const Prompt = v.object({
  ...described,
  arguments: v.nullish(v.array(v.object({ ...described, required: v.nullish(v.boolean()) }))),
});
export type ServerTool = v.InferOutput<typeof Tool>;

interface Listing<Item> {
  capability: "tools" | "resources" | "prompts";
  method: string;
  /** Where a page has its items. */
  field: string;
  item: v.GenericSchema<unknown, Item>;
  keyOf(item: Item): string;
}

const listing = <Item>(
  capability: Listing<Item>["capability"],
  method: string,
  field: string,
  item: v.GenericSchema<unknown, Item>,
  keyOf: (item: Item) => string,
): Listing<Item> => ({ capability, method, field, item, keyOf });

export const TOOLS = listing("tools", "tools/list", "tools", Tool, ({ name }) => name);
export const PROMPTS = listing("prompts", "prompts/list", "prompts", Prompt, ({ name }) => name);
export const RESOURCES = listing("resources", "resources/list", "resources", Resource, ({ uri }) => uri);
export const TEMPLATES = listing(
  "resources",
  "resources/templates/list",
  "resourceTemplates",
  Template,
  ({ uriTemplate }) => uriTemplate,
);

const Page = v.looseObject({ nextCursor: Note });

/**
 * Every item once, sorted. The client's own paging gives up all of a list for one malformed item, or for a cursor that
 * leads back to an earlier page.
 */
export async function listAll<Item>(
  connection: Connection,
  { capability, method, field, item, keyOf }: Listing<Item>,
  caller: Caller,
): Promise<Result<Item[]>> {
  if (!connection.client.getServerCapabilities()?.[capability]) return ok([]);
  const items = new Map<string, Item>();
  const asked = new Set<string | undefined>();
  for (let cursor: string | undefined; !asked.has(cursor); ) {
    if (asked.add(cursor).size > MOST_PAGES)
      return fail(502, "server-failed", `${connection.server.alias} has more than ${MOST_PAGES} pages of ${field}.`);
    const params = cursor === undefined ? {} : { cursor };
    const page = await connection.request(caller, (client, { signal, timeout }) =>
      client.request({ method, params }, Page, { signal, timeout }),
    );
    if (!page.ok) return page;
    for (const given of [page.value[field]].flat()) {
      const parsed = v.safeParse(item, given);
      if (parsed.success) items.set(keyOf(parsed.output), parsed.output);
    }
    cursor = page.value.nextCursor || undefined;
  }
  return ok([...items].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, value]) => value));
}
