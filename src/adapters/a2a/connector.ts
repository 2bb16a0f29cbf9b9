import * as v from "valibot";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Connector, PreparedRequest, RemoteRequest } from "../../core/ports/connector.ts";
import { readOptions } from "../web/request.ts";
import type { Agent } from "./agent.ts";
import { sendTask } from "./send.ts";
import { cancelTask } from "./task.ts";

const Id = v.pipe(v.string("must be a string"), v.regex(/^\P{Cc}+$/u, "must be an id from #status"));
const Options = v.strictObject({ task: v.optional(Id), context: v.optional(Id) });
const EXAMPLE = '[{"task":"ID"}]';

function prepare(agent: Agent, { op, url, body, options }: RemoteRequest): Result<PreparedRequest> {
  const { address, scrub } = agent;
  if (!/^[^:]*:\/\/[^/]*\/?$/.test(url)) {
    return fail(400, "invalid-url", "An agent's address has no path.", { recovery: `Use ${address}.` });
  }
  const ids = readOptions(Options, options, EXAMPLE);
  if (!ids.ok) return ids;
  const { task } = ids.value;
  const head = [
    `${op} ${address}, at ${scrub(agent.endpoint)}`,
    ...Object.entries(ids.value).map(([name, id]) => `${name}: ${id}`),
  ];
  const description = head.join("\n");

  switch (op) {
    case "READ": {
      const text = `${scrub(JSON.stringify(agent.published, null, 2))}\n`;
      return ok({
        description,
        perform: async () => ok({ status: 200, channels: { body: { mimetype: "application/json", text } } }),
      });
    }
    case "SEND":
      if (body.trim() === "")
        return fail(400, "empty-task", `There is nothing to send to ${address}.`, {
          recovery: "Put the task in the body.",
        });
      return ok({
        description: `${description}\n\n${body}`,
        perform: ({ signal }) => sendTask(agent, { text: body, ...ids.value }, signal),
      });
    case "KILL":
      if (task === undefined)
        return fail(404, "no-such-task", `No task of ${address} is being followed.`, {
          recovery: `Name one, as in ${EXAMPLE}.`,
        });
      return ok({ description, perform: ({ signal }) => cancelTask(agent, task, signal) });
    case "EDIT":
      return fail(501, "unsupported-operation", `${address} does not take EDIT.`, { recovery: "SEND it a task." });
  }
}

export const agentConnector = (alias: string, agent: Agent): Connector => ({
  schemes: ["a2a"],
  authority: alias,
  traits: ["web"],
  prepare: (request) => prepare(agent, request),
});
