import * as v from "valibot";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Connector, Page, PreparedRequest, RemoteRequest } from "../../core/ports/connector.ts";
import { schemeOf } from "../../core/streams/address.ts";
import { mimetypeOf } from "../../core/text/mimetypes.ts";
import { escapePath, pathOf, unescapePath } from "./addresses.ts";
import { checkDefinitions } from "./checks.ts";
import type { HostContext, HostScheme } from "./define.ts";
import { guarded } from "./guard.ts";
import { resultText } from "./results.ts";
import { summaryOf } from "./tools.ts";

const Paths = v.array(v.string());

/** What an operation would do to a path; undefined if the scheme lacks it. */
function actionOf(
  scheme: HostScheme,
  { op, body }: RemoteRequest,
  path: string,
): ((context: HostContext) => unknown) | undefined {
  if (op === "READ") return (context) => scheme.read(path, context);
  if (op === "EDIT" && scheme.write) return (context) => scheme.write?.(path, body, context);
  if (op === "KILL" && scheme.remove) return (context) => scheme.remove?.(path, context);
  return undefined;
}

function pageOf({ op, url }: RemoteRequest, path: string, value: unknown): Result<Page> {
  // The write has happened, so nothing that it returned may turn it into a failure.
  if (op !== "READ") return ok({ status: 200, channels: {} });
  if (value === undefined || value === null) return fail(404, "not-found", `Nothing is at ${url}.`);
  const text = resultText(`READ of ${url}`, value);
  const mimetype = typeof value === "string" ? mimetypeOf(path) : "application/json";
  return text.ok ? ok({ status: 200, channels: { body: { mimetype, text: text.value } } }) : text;
}

function connectorOf(name: string, scheme: HostScheme): Connector {
  const { timeoutMs, traits } = scheme;
  const handlers = { READ: scheme.read, FIND: scheme.list, EDIT: scheme.write, KILL: scheme.remove };
  const operations = (Object.keys(handlers) as (keyof typeof handlers)[]).filter((operation) => handlers[operation]);

  function prepare(request: RemoteRequest): Result<PreparedRequest> {
    const { op, url, body } = request;
    const written = pathOf(name, request);
    if (!written.ok) return written;
    const path = unescapePath(written.value);
    // A host is likely to join the path to a folder or a URL.
    if (/^[/\\]|(^|[/\\])\.\.([/\\]|$)|\0/.test(path))
      return fail(400, "bad-address", `${url} leads outside ${name}:///.`, { recovery: "Write it with no `..`." });
    const action = actionOf(scheme, request, path);
    if (!action)
      return fail(501, "not-supported", `${name}:/// does not take ${op}.`, {
        recovery: `It takes ${operations.join(", ")}.`,
      });
    return ok({
      description: op === "EDIT" ? `${op} ${url}\n\n${body}` : `${op} ${url}`,
      async perform({ signal }) {
        const answer = await guarded(`${op} of ${url}`, { timeoutMs, signal }, (signal) => action({ signal }));
        return answer.ok ? pageOf(request, path, answer.value) : answer;
      },
    });
  }

  async function list(signal: AbortSignal): Promise<Result<string[]>> {
    const listing = `The listing of ${name}:///`;
    const paths = await guarded(listing, { timeoutMs, signal }, (signal) => scheme.list?.({ signal }));
    if (!paths.ok) return paths;
    if (!v.is(Paths, paths.value)) return fail(500, "bad-result", `${listing} is not an array of strings.`);
    return ok([...new Set(paths.value.map((path) => escapePath(path.replace(/^\/+/, ""))))]);
  }

  const example: Connector["example"] = (allowed) =>
    `${name}:///path: ${summaryOf(scheme.description)} (${operations.filter(allowed).join(", ")})`;
  return { schemes: [name], traits, example, prepare, list: scheme.list && list };
}

/** Each scheme as a connector for its own name, in lower case and with `_` as `-`. */
export function hostSchemes(schemes: Record<string, HostScheme>): Result<Connector[]> {
  const checked = checkDefinitions("scheme", schemes);
  if (!checked.ok) return checked;
  return ok(Object.entries(schemes).map(([name, scheme]) => connectorOf(schemeOf(name), scheme)));
}
