import { isJSONRPCRequest, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import * as v from "valibot";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import { waitFor } from "../../core/contracts/waiting.ts";
import { system } from "../system/index.ts";
import { inBrief } from "../tools/guard.ts";
import { guardedFetch } from "../web/index.ts";
import { HeaderMap, HTTP_SCHEMES, readUrl } from "../web/request.ts";
import type { McpDefinition } from "./definition.ts";
import type { Link } from "./link.ts";
import type { McpOptions } from "./options.ts";

/** How long a server has to acknowledge the end of its session. */
const FAREWELL_MS = 1000;

const CUT_SHORT = "closed the connection before it answered";

/** Left alone, the client waits out its time limit for the answer to a request whose stream has been cut. */
function failCutRequests(transport: StreamableHTTPClientTransport, onCut: () => void): void {
  const send = transport.send.bind(transport);
  const unanswered = new Set<unknown>();
  // The client calls a listener that it finds here, ahead of its own.
  transport.onmessage = (message) => "method" in message || unanswered.delete(message.id);
  transport.send = async (message, options) => {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) {
      if ("method" in message && message.method === "notifications/cancelled")
        unanswered.delete(message.params?.requestId);
      return send(message, options);
    }
    const { id } = message;
    function onRequestStreamEnd(): void {
      if (!unanswered.has(id)) return;
      onCut();
      transport.onmessage?.({ jsonrpc: "2.0", id, error: { code: -32000, message: CUT_SHORT } });
    }
    unanswered.add(id);
    return send(message, { ...options, onRequestStreamEnd });
  };
}

export function httpLink(
  alias: string,
  definition: McpDefinition,
  trusted: boolean,
  options: McpOptions,
): Result<Link> {
  const fetch = trusted ? (options.fetch ?? guardedFetch({ allowPrivateNetwork: true })) : options.guardedFetch;
  if (!fetch) {
    return fail(403, "url-refused", "A server that a model defines cannot be a URL in this workspace.", {
      recovery: "Ask the user to add it.",
    });
  }
  const url = readUrl(definition.url ?? "", HTTP_SCHEMES);
  if (!url.ok) return url;
  const headers = v.safeParse(HeaderMap, definition.headers ?? {});
  if (!headers.success) {
    const [issue] = headers.issues;
    const name = inBrief(v.getDotPath(issue) ?? "");
    return fail(400, "bad-definition", `The header ${name} of ${alias} ${issue.message}.`, {
      recovery: "Correct it, or leave it out.",
    });
  }

  const transport = new StreamableHTTPClientTransport(url.value, { fetch, requestInit: { headers: headers.output } });
  let fault: string | undefined;
  failCutRequests(transport, () => {
    fault ??= CUT_SHORT;
  });
  return ok({
    transport,
    fault: () => fault,
    async close() {
      fault ??= "was disconnected";
      const farewell = transport.terminateSession().catch(() => undefined);
      await waitFor(farewell, FAREWELL_MS, system);
      await transport.close();
    },
  });
}
