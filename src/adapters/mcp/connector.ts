import type { ReadResourceResult } from "@modelcontextprotocol/client";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Connector, Page } from "../../core/ports/connector.ts";
import { schemeOf } from "../../core/streams/address.ts";
import { escapePath, pathOf, unescapePath } from "../tools/addresses.ts";
import type { Caller, Connection } from "./connection.ts";
import { asJson, blockText } from "./content.ts";
import { TRAITS } from "./executor.ts";
import { listAll, PROMPTS, RESOURCES, TEMPLATES } from "./listing.ts";

type Read = (connection: Connection, caller: Caller) => Promise<Result<Page>>;

const page = (mimetype: string, text: string): Result<Page> =>
  ok({ status: 200, channels: { body: { mimetype, text } } });

/** An item a line, so that a pattern picks out whole items. */
const listPage = (items: readonly object[]): Result<Page> =>
  page("application/json", `[${items.map((item) => JSON.stringify(item)).join(",\n")}]`);

const originOf = ({ server }: Connection): string => `${schemeOf(server.alias)}:///`;

/** A URI has escapes of its own, so one that a target can hold is written as it is. Its plain colon tells which it is. */
const uriToPath = (uri: string): string =>
  uri.includes(":") && !/[#()<*\s]/.test(uri) ? uri : escapePath(uri).replaceAll(":", "%3A");
const pathToUri = (path: string): string => (path.includes(":") ? path : unescapePath(path));

const listResources: Read = async (connection, caller) => {
  const resources = await listAll(connection, RESOURCES, caller);
  if (!resources.ok) return resources;
  // Servers that have no templates often do not answer for them at all.
  const templates = await listAll(connection, TEMPLATES, caller);
  const at = (uri: string): string => `${originOf(connection)}resources/${uriToPath(uri)}`;
  return listPage([
    ...resources.value.map(({ uri, ...rest }) => ({ address: at(uri), ...rest })),
    ...(templates.ok ? templates.value : []).map(({ uriTemplate, ...rest }) => ({
      template: `${originOf(connection)}resources/${uriTemplate}`,
      ...rest,
    })),
  ]);
};

const listPrompts: Read = async (connection, caller) => {
  const prompts = await listAll(connection, PROMPTS, caller);
  if (!prompts.ok) return prompts;
  return listPage(
    prompts.value.map(({ name, ...rest }) => {
      const query = rest.arguments?.map((argument) => `${argument.name}={${argument.name}}`).join("&");
      const address = `${originOf(connection)}prompts/${escapePath(name)}`;
      return query ? { template: `${address}?${query}`, ...rest } : { address, ...rest };
    }),
  );
};

function contentText(content: ReadResourceResult["contents"][number]): string | undefined {
  if ("text" in content) return content.text;
  const isText = /^text\/|[/+](json|xml|yaml)\b/.test(content.mimeType ?? "");
  return isText ? Buffer.from(content.blob, "base64").toString() : undefined;
}

const readResource =
  (uri: string): Read =>
  async (connection, caller) => {
    const read = await connection.request(caller, (client, options) => client.readResource({ uri }, options));
    if (!read.ok) return read;
    const { contents } = read.value;
    const [only] = contents.length === 1 ? contents : [];
    const text = only && contentText(only);
    if (text === undefined) return page("application/json", asJson(contents));
    return page(only?.mimeType?.split(";", 1)[0]?.trim() || "text/plain", text);
  };

const readPrompt =
  (written: string): Read =>
  async (connection, caller) => {
    const [name = "", ...query] = written.split("?");
    const params = { name: unescapePath(name), arguments: Object.fromEntries(new URLSearchParams(query.join("?"))) };
    const prompt = await connection.request(caller, (client, options) => client.getPrompt(params, options));
    if (!prompt.ok) return prompt;
    const messages = prompt.value.messages.map(({ role, content }) => `## ${role}\n\n${blockText(content)}`);
    return page("text/markdown", messages.join("\n\n"));
  };

function readerOf(path: string): Read | undefined {
  const [, list, item] = /^(resources|prompts)(?:\/(.*))?$/s.exec(path) ?? [];
  if (list === "resources") return item ? readResource(pathToUri(item)) : listResources;
  if (list === "prompts") return item ? readPrompt(item) : listPrompts;
  return undefined;
}

/** A server's resources and prompts, under its alias. */
export function serverConnector(connection: Connection, silenceMs: number): Connector {
  const [scheme, origin] = [schemeOf(connection.server.alias), originOf(connection)];
  const usage = { recovery: `READ ${origin}resources or ${origin}prompts, which give the other addresses.` };
  return {
    schemes: [scheme],
    runtime: connection.server.alias,
    traits: TRAITS,
    prepare(request) {
      const { op, url } = request;
      if (op !== "READ") return fail(501, "not-supported", `${origin} does not take ${op}.`, usage);
      const path = pathOf(scheme, request);
      if (!path.ok) return path;
      const read = readerOf(path.value);
      if (!read) return fail(400, "bad-address", `${url} is neither a resource nor a prompt.`, usage);
      return ok({ description: `READ ${url}`, perform: ({ signal }) => read(connection, { signal, silenceMs }) });
    },
  };
}
