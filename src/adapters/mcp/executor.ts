import type { Tool } from "@modelcontextprotocol/client";
import { done, type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Executor, Launcher, StreamIo } from "../../core/ports/executor.ts";
import { misfit, readInput, resultsLauncher } from "../tools/calls.ts";
import { inBrief } from "../tools/guard.ts";
import { faultsOf } from "./arguments.ts";
import type { Connection } from "./connection.ts";
import { toolText } from "./content.ts";
import { documentOf } from "./document.ts";
import type { ServerTool } from "./listing.ts";

export interface ToolTerms {
  /** The only tools to offer, if not all. */
  only?: readonly string[];
  /** Those that run unreviewed. */
  read: readonly string[];
  silenceMs: number;
}

const SUMMARY_LENGTH = 80;

/** Even one that is a local command may be a door to a remote service. */
export const TRAITS = ["web"];

function callOf(connection: Connection, tool: ServerTool, input: unknown, silenceMs: number): Launcher {
  const { alias, scrub } = connection.server;
  const params = { name: tool.name, arguments: input as Record<string, unknown> };
  // Given the definition, the client neither retries nor discards a result that departs from an output schema.
  const toolDefinition = tool as Tool;

  return resultsLauncher(async (write, io): Promise<Result<void>> => {
    const ask: StreamIo["ask"] = async (interaction) => {
      const answer = await io.ask(interaction);
      if (!answer.ok) write(`[${alias} had a question that nobody could be asked: ${interaction.message}]\n`);
      return answer;
    };
    const result = await connection.request({ signal: io.signal, silenceMs, ask }, (client, options) =>
      client.callTool(params, { ...options, toolDefinition }),
    );
    if (!result.ok) return result;
    const text = toolText(result.value);
    write(result.value.isError ? scrub(text) : text);
    if (!result.value.isError) return done;
    return fail(500, "tool-failed", `${alias} (${tool.name}) failed: ${inBrief(scrub(text)) || "it gave no reason"}`);
  });
}

/** A server's tools as the targets of one executor. `listed` is sorted. */
export function serverExecutor(connection: Connection, listed: readonly ServerTool[], terms: ToolTerms): Executor {
  const { alias } = connection.server;
  const tools = listed.filter(({ name }) => terms.only?.includes(name) ?? true);
  const { title, name: ownName = alias } = connection.client.getServerVersion() ?? {};

  // The others are not named, since some may be denied to the caller.
  const noTool = (status: number, kind: string, detail: string): Failure =>
    fail(status, kind, detail, { recovery: `worker://~/_plurnk/tools/${alias}.md lists its tools.` });

  return {
    name: alias,
    summary: `MCP server: ${inBrief(title || ownName, SUMMARY_LENGTH)}`,
    takesJson: true,
    traits: TRAITS,
    tools: tools.map(({ name }) => name),
    document(allowed) {
      const shown = tools.filter(({ name }) => allowed(name));
      return documentOf(connection, shown, shown.length === listed.length);
    },
    async prepare(call) {
      const name = call.target?.raw;
      if (name === undefined) return noTool(400, "missing-target", `${alias} needs a tool as its target.`);
      const tool = tools.find((one) => one.name === name);
      if (!tool) return noTool(404, "unknown-tool", `${alias} has no tool named ${inBrief(name)}.`);
      const heading = `${alias} (${name})`;
      const input = readInput(heading, call);
      if (!input.ok) return input;
      const { value, json } = input.value;
      const faults = faultsOf(tool, value);
      if (faults.length > 0) return misfit(heading, alias, faults);
      return ok({
        ...callOf(connection, tool, value, terms.silenceMs),
        effect: terms.read.includes(name) ? "read" : "host",
        tool: name,
        command: `${heading} ${json}`,
      });
    },
  };
}
