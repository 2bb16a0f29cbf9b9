import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { json } from "node:stream/consumers";
import Database from "libsql";
import { WebSocketServer } from "ws";

/**
 * `drop` does the work and closes the connection in place of answering; `mute` does it and says nothing. `reset` and
 * a status do no work. Over a WebSocket a status is a reset.
 */
export type Fault = "drop" | "mute" | "reset" | number;

const ANSWER_BYTES = 10_000_000;
const VALUE_BYTES = 5_000_000;
const TRANSACTION_MS = 5000;
const REFUSED = /^\s*(PRAGMA|VACUUM|ATTACH|CREATE\s+TEMP)/i;

const failure = (code: string, message: string) => Object.assign(new Error(message), { code });
const errorOf = ({ code = "SQLITE_UNKNOWN", message }) => ({ code: code.replace(/(CONSTRAINT)_.*/, "$1"), message });

function fromWire({ type, value, base64 }) {
  if (type === "blob" && base64.length * 0.75 > VALUE_BYTES) throw failure("SQLITE_TOOBIG", "string or blob too big");
  if (type === "blob") return Buffer.from(base64, "base64");
  return type === "integer" ? BigInt(value) : (value ?? null);
}

function toWire(value) {
  if (value === null) return { type: "null" };
  if (typeof value === "bigint") return { type: "integer", value: `${value}` };
  if (typeof value === "object") return { type: "blob", base64: Buffer.from(value).toString("base64") };
  return { type: typeof value === "number" ? "float" : "text", value };
}

/** Answers the requests of Hrana 2, the protocol of libSQL's server. `texts` is the SQL that a client has stored. */
function responder(database: Database.Database) {
  function execute({ sql, args = [] }) {
    if (REFUSED.test(sql)) throw failure("SQL_PARSE_ERROR", `unsupported statement: ${sql}`);
    // A server reads this kind of BEGIN itself.
    const statement = database.prepare(sql.replace(/^BEGIN TRANSACTION READONLY$/, "BEGIN")).safeIntegers(true);
    const [cols, values] = [statement.columns().map(({ name }) => ({ name })), args.map(fromWire)];
    if (cols.length === 0) return { cols, rows: [], affected_row_count: Number(statement.run(values).changes) };
    const rows = statement.raw(true).all(values);
    return { cols, rows: rows.map((row) => row.map(toWire)), affected_row_count: 0 };
  }

  function batch(steps, texts: Map<number, string>) {
    const [results, errors] = [steps.map(() => null), steps.map(() => null)];
    const holds = ({ type, step, cond }) => (type === "not" ? !holds(cond) : (type === "ok" ? results : errors)[step]);
    const deadline = performance.now() + TRANSACTION_MS;
    let readOnly = false;
    for (const [index, { stmt, condition }] of steps.entries()) {
      const sql = stmt.sql ?? texts.get(stmt.sql_id);
      readOnly ||= sql.endsWith("READONLY");
      try {
        if (sql === "COMMIT" && performance.now() > deadline) throw failure("TRANSACTION_TIMEOUT", "timed out");
        if (readOnly && !/^\s*(BEGIN|SELECT|COMMIT|ROLLBACK)/.test(sql)) throw failure("SQLITE_READONLY", "a write");
        if (!condition || holds(condition)) results[index] = execute({ ...stmt, sql });
      } catch (error) {
        errors[index] = errorOf(error);
      }
    }
    return { step_results: results, step_errors: errors };
  }

  return (request, texts: Map<number, string>) => {
    const { type } = request;
    try {
      if (type === "store_sql") texts.set(request.sql_id, request.sql);
      const result =
        type === "batch" ? batch(request.batch.steps, texts) : type === "execute" ? execute(request.stmt) : undefined;
      // A real server would wait five seconds for the rest of it. This one allows none.
      if (database.inTransaction) {
        database.exec("ROLLBACK");
        throw failure("TRANSACTION_TIMEOUT", "A transaction was left open.");
      }
      if (JSON.stringify(result ?? 0).length > ANSWER_BYTES) throw failure("RESPONSE_TOO_LARGE", "Too large.");
      return { type: "ok", response: { type, result } };
    } catch (error) {
      return { type: "error", error: errorOf(error) };
    }
  };
}

/**
 * A libSQL file served on loopback, over HTTP and WebSockets, within a real server's limits. `trips` has the SQL of
 * each round trip. `fault` is asked about each, and can be replaced at any time.
 */
export async function serveHrana(path: string, token?: string) {
  const database = new Database(path);
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF");
  const respond = responder(database);
  const sockets = new Set<Socket>();
  const control = { trips: [] as string[], fault: (_sql: string): Fault | undefined => undefined };

  function faultFor(requests, texts: Map<number, string>) {
    const statements = requests.flatMap(
      ({ batch, stmt, sql }) => batch?.steps.map(({ stmt }) => stmt) ?? stmt ?? { sql },
    );
    const sql = statements.map(({ sql, sql_id }) => sql ?? texts.get(sql_id) ?? "").join("\n");
    control.trips.push(sql);
    return control.fault(sql);
  }

  const server = createServer(async (incoming, response) => {
    const send = (status: number, body: unknown) =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const body = await json(incoming).catch(() => undefined);
    if (!body || incoming.url !== "/v2/pipeline") return send(404, {});
    const { authorization } = incoming.headers;
    // It quotes the header, as a careless proxy might.
    if (token && authorization !== `Bearer ${token}`) return send(401, { error: `Unauthorized: ${authorization}` });

    const texts = new Map();
    const fault = faultFor(body.requests, texts);
    if (typeof fault === "number") return send(fault, { message: `Refused: ${authorization}` });
    const results = fault === "reset" ? [] : body.requests.map((request) => respond(request, texts));
    if (!fault) send(200, { baton: null, base_url: null, results });
    else if (fault !== "mute") incoming.socket.destroy();
  });

  new WebSocketServer({ server, handleProtocols: () => "hrana2" }).on("connection", (socket) => {
    const texts = new Map();
    let isHeard = false;
    const send = (message: object) => socket.send(JSON.stringify(message));
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const { type, jwt, request, request_id } = JSON.parse(`${data}`);
      if (type === "hello") {
        isHeard = !token || jwt === token;
        const error = { code: "AUTH_JWT_INVALID", message: `Unauthorized: ${jwt}` };
        return send(isHeard ? { type: "hello_ok" } : { type: "hello_error", error });
      }
      if (!isHeard) return;
      const fault = request.type === "batch" ? faultFor([request], texts) : undefined;
      const result = fault === "reset" || typeof fault === "number" ? undefined : respond(request, texts);
      isHeard = !fault;
      if (!fault) send({ ...result, type: `response_${result.type}`, request_id });
      else if (fault !== "mute") socket.terminate();
    });
  });

  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  const listen = (port: number) => new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
  await listen(0);
  const { port } = server.address() as AddressInfo;

  return Object.assign(control, {
    port,
    /** The first column of each row, read without going through the server. */
    column: (sql: string) => database.prepare(sql).pluck().all(),
    exec: (sql: string) => database.exec(sql),
    /** Nothing listens on the port until `start`. */
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
    start: () => listen(port),
  });
}
