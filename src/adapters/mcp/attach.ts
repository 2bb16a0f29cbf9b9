import { done, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Executor } from "../../core/ports/executor.ts";
import type { Attachment } from "../../core/ports/family.ts";
import { expandSecrets } from "../system/secrets.ts";
import { type Caller, Connection, type Greeting } from "./connection.ts";
import { serverConnector } from "./connector.ts";
import type { McpDefinition } from "./definition.ts";
import { serverExecutor, type ToolTerms } from "./executor.ts";
import { httpLink } from "./http.ts";
import type { Link } from "./link.ts";
import { listAll, TOOLS } from "./listing.ts";
import { maskSecrets } from "./masking.ts";
import type { McpOptions } from "./options.ts";
import type { Named } from "./problems.ts";
import { stdioLink } from "./stdio.ts";

const START_MS = 30_000;
const SILENCE_MS = 5 * 60_000;

/** A server may announce a change while its tools are being listed, and some announce one each time. */
const MOST_LISTINGS = 3;

/** A command is greeted in the older way first, since some exit or hang on any other first request. */
const GREETINGS: Record<"stdio" | "http", Greeting[]> = { stdio: ["legacy", "auto"], http: ["auto", "legacy"] };

async function connect(
  server: Named,
  openLink: () => Promise<Result<Link>>,
  [greeting = "legacy", ...others]: Greeting[],
  caller: Caller,
): Promise<Result<Connection>> {
  const link = await openLink();
  if (!link.ok) return { ok: false, problem: { ...link.problem, detail: server.scrub(link.problem.detail) } };
  const connection = new Connection(server, link.value, greeting);
  const opened = await connection.open(caller);
  if (opened.ok) return ok(connection);
  await connection.close();
  return connection.wantsOtherGreeting && others.length > 0 ? connect(server, openLink, others, caller) : opened;
}

/** `executors` is replaced when the server's tools change. The connection stays, and with it the server's state. */
async function attachmentOf(connection: Connection, terms: ToolTerms, starting: Caller): Promise<Result<Attachment>> {
  let executors: Executor[] = [];
  let [isStale, isListing] = [true, false];

  async function refresh(caller: Caller): Promise<Result<void>> {
    isListing = true;
    try {
      for (let listings = 0; isStale && listings < MOST_LISTINGS; listings++) {
        isStale = false;
        const tools = await listAll(connection, TOOLS, caller);
        if (!tools.ok) return tools;
        executors = [serverExecutor(connection, tools.value, terms)];
      }
      return done;
    } finally {
      isListing = false;
    }
  }
  connection.onToolsChanged = () => {
    isStale = true;
    if (!isListing) void refresh({ silenceMs: terms.silenceMs });
  };

  const listed = await refresh(starting);
  if (!listed.ok) return listed;
  return ok({
    get executors() {
      return executors;
    },
    connectors: [serverConnector(connection, terms.silenceMs)],
    isAlive: () => connection.isAlive,
    close: () => connection.close(),
  });
}

export async function attachServer(
  alias: string,
  written: McpDefinition,
  { trusted, signal }: { trusted: boolean; signal: AbortSignal },
  options: McpOptions,
): Promise<Result<Attachment>> {
  const [placeholder] = /\$\{(env|input):/.exec(JSON.stringify(written)) ?? [];
  if (placeholder) {
    return fail(400, "bad-definition", `${alias} uses ${placeholder}…}, which only an editor can fill in.`, {
      recovery: `Write \${NAME}, and set NAME in the engine's environment.`,
    });
  }
  const expansion = expandSecrets(written, options.env, trusted);
  if (!expansion.ok) return expansion;
  const { value: definition, scrub: scrubVariables } = expansion.value;
  const { scrub: scrubLiterals } = maskSecrets(alias, written);
  const server = { alias, scrub: (text: string) => scrubLiterals(scrubVariables(text)) };

  const { url, tools, read = [], timeoutMs = SILENCE_MS, startTimeoutMs = START_MS } = definition;
  const starting = { signal, silenceMs: startTimeoutMs };
  const [linkTo, greetings] = url === undefined ? [stdioLink, GREETINGS.stdio] : [httpLink, GREETINGS.http];
  const connection = await connect(
    server,
    async () => linkTo(alias, definition, trusted, options),
    greetings,
    starting,
  );
  if (!connection.ok) return connection;

  const terms = { only: tools?.includes("*") ? undefined : tools, read: trusted ? read : [], silenceMs: timeoutMs };
  const attachment = await attachmentOf(connection.value, terms, starting);
  if (!attachment.ok) await connection.value.close();
  return attachment;
}
