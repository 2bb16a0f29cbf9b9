import { type Client, createClient, type InStatement, type ResultSet } from "@libsql/client/web";
import { done, fail, isKind, ok, type Result } from "../../core/contracts/result.ts";
import { deferred, serial } from "../../core/contracts/waiting.ts";
import type { Database, Queries } from "./database.ts";
import { foreignDatabase, otherFormat } from "./problems.ts";
import { GIVE_THE_TOKEN, serverAt } from "./remote-address.ts";
import { serverFailure, serverUnreachable, TurnedAway } from "./remote-problems.ts";
import { FORMAT_TABLE, JOURNAL } from "./schema.ts";

/** How to reach a libSQL database. */
export interface Server {
  url: string;
  authToken?: string;
  /** How long it may be silent before it counts as out of reach. Default: 15 s. */
  timeoutMs?: number;
}

const TIMEOUT_MS = 15_000;
const REQUESTS_AT_ONCE = 64;

/** With these statuses the server has read the request, and its answer says what is wrong with it. */
const EXPLAINED = [400, 413];

/** The tables that a server, or a backup tool, keeps for itself. */
const INTERNAL_TABLE = /^(sqlite_|libsql_|_)/;

const fetchWithin = (timeoutMs: number) => async (request: Request) => {
  // Following a redirect would hand the journal to whoever it names.
  const response = await fetch(request, { redirect: "manual", signal: AbortSignal.timeout(timeoutMs) });
  if (response.ok || EXPLAINED.includes(response.status)) return response;
  await response.body?.cancel();
  throw new TurnedAway(response.status);
};

/** Calls run side by side, so that a lease's renewal does not wait a round trip for each call ahead of it. */
function connect({ href: url, origin }: URL, authToken: string | undefined, timeoutMs: number): Database {
  const silent = serverUnreachable(origin, `it did not answer within ${timeoutMs} ms`);
  const inTurn = serial();
  let current: Client | undefined;

  async function once(mode: "read" | "write", statements: InStatement[]): Promise<Result<ResultSet[]>> {
    const silence = deferred<undefined>();
    const timer = setTimeout(() => silence.resolve(undefined), timeoutMs);
    try {
      current ??= createClient({ url, authToken, concurrency: REQUESTS_AT_ONCE, fetch: fetchWithin(timeoutMs) });
      const client = current;
      const results = await Promise.race([client.batch(statements, mode), silence.promise]);
      if (results) return ok(results);
      // A socket that has gone quiet may never say that it is dead.
      if (current === client) current = undefined;
      client.close();
      return silent;
    } catch (error) {
      return (error as Error)?.name === "TimeoutError" ? silent : serverFailure(origin, authToken, error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** A kept connection may have been closed from the other end, and no statement of ours minds being sent twice. */
  const batch = (mode: "read" | "write") => async (statements: InStatement[]) => {
    const first = await once(mode, statements);
    const isBroken = !first.ok && first !== silent && isKind(first.problem, "storage-unreachable");
    return isBroken ? once(mode, statements) : first;
  };

  const queries: Queries = { read: batch("read"), write: batch("write") };
  return {
    ...queries,
    path: origin,
    enqueue: (job) => inTurn(() => job(queries)),
    close: async () => current?.close(),
  };
}

/** Makes the tables in an empty database. Any other is only read, so one that is not ours is left as it was. */
async function setUp({ path, read, write }: Database): Promise<Result<unknown>> {
  const listed = await read(["SELECT name FROM sqlite_master WHERE type = 'table'"]);
  if (!listed.ok) return listed;
  const tables = (listed.value[0]?.rows ?? [])
    .map((row) => String(row[0]))
    .filter((name) => !INTERNAL_TABLE.test(name));
  if (tables.length === 0) return write([...JOURNAL.tables]);
  const versions = tables.flatMap((name) =>
    name.startsWith(FORMAT_TABLE) ? Number(name.slice(FORMAT_TABLE.length)) : [],
  );
  if (versions.length === 0) return foreignDatabase(path, "another program's database");
  const version = Math.max(...versions);
  return version === JOURNAL.version ? done : otherFormat(path, version, JOURNAL.version);
}

/** The journal's database on a libSQL server. */
export async function openRemote({ url, authToken, timeoutMs = TIMEOUT_MS }: Server): Promise<Result<Database>> {
  const server = serverAt(url);
  if (!server.ok) return server;
  const token = authToken?.trim() || undefined;
  // The runtime's own complaint about a header quotes its value.
  if (token && /[^!-~]/.test(token)) {
    const detail = "The database's token has a space, a line break or another character that no token has.";
    return fail(400, "database-token", detail, { recovery: GIVE_THE_TOKEN });
  }
  const database = connect(server.value, token, timeoutMs);
  const ready = await setUp(database);
  if (ready.ok) return ok(database);
  await database.close();
  return ready;
}
