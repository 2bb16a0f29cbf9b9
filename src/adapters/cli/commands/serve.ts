import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { createServer as createListener, type Server as Listener } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import process from "node:process";
import { getRequestListener } from "@hono/node-server";
import type { Settings } from "../../../core/api.ts";
import { problem, refusal, unwrap } from "../../../core/contracts/result.ts";
import { deferred } from "../../../core/contracts/waiting.ts";
import { readSettings } from "../../../core/settings/read.ts";
import { defaultDatabase } from "../../host/places.ts";
import { createServer, type Server } from "../../http/index.ts";
import { logTo } from "../../http/log.ts";
import { problemResponse, unavailable } from "../../http/problems.ts";
import { codeOf } from "../../system/errors.ts";
import { makeFolders } from "../../system/folders.ts";
import type { Environment } from "../../system/programs.ts";
import { configure, variableOf } from "../config.ts";
import { userEnvironment } from "../environment.ts";
import { misuse } from "../flags.ts";
import { type Invocation, nodeKeyOf } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1)$/i;
const SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP"] as const;
/** How long a client has to send a whole request, and to take the last events of a server that is stopping. */
const [REQUEST_MS, FAREWELL_MS] = [60_000, 1_000];

const STARTING = unavailable("starting", "The server is starting.");
const UNREADABLE = problem(400, "bad-request", "The request's address or Host cannot be read.");

function tokenFor({ token, host, publicUrl }: Settings): string {
  const recovery = "Set FENCELINE_TOKEN to a long random string, or pass --token.";
  if (!token && !LOOPBACK.test(host)) throw misuse(`Listening on ${host} needs a token of your own.`, recovery);
  if (!token && publicUrl) throw misuse("Instances that have a publicUrl must share a token.", recovery);
  return token ?? randomBytes(24).toString("base64url");
}

/** Not even `envAllow: ["*"]` or a `${NAME}` in a definition can then hand the token on. */
function withoutToken(env: Environment, token: string): Environment {
  delete process.env[variableOf("token")];
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => name !== variableOf("token") && value !== token),
  );
}

/** A log is read by more people than may use the server. The file is in a folder that the sandbox hides from commands. */
function saveToken(token: string, env: Environment): string {
  const path = join(dirname(defaultDatabase(env)), `serve-${process.pid}-${randomBytes(4).toString("hex")}.token`);
  try {
    makeFolders(dirname(path), 0o700);
    writeFileSync(path, token, { flag: "wx", mode: 0o600 });
  } catch (error) {
    const detail = `Cannot write the server's token to ${path}: ${codeOf(error)}.`;
    throw refusal(500, "cannot-save-token", detail, "Set FENCELINE_TOKEN to a long random string.");
  }
  process.once("exit", () => rmSync(path, { force: true }));
  return path;
}

function listen(listener: Listener, { host, port }: Settings): Promise<string> {
  return new Promise((resolve, reject) => {
    listener.once("error", (error) => {
      const detail = `Cannot listen on ${host} port ${port}: ${codeOf(error)}.`;
      reject(refusal(409, "cannot-listen", detail, "Choose another --port or --host, or stop what is using it."));
    });
    listener.listen(port, host, () =>
      resolve(`http://${host.includes(":") ? `[${host}]` : host}:${(listener.address() as AddressInfo).port}`),
    );
  });
}

async function close(listener: Listener): Promise<void> {
  const timer = setTimeout(() => listener.closeAllConnections(), FAREWELL_MS);
  await new Promise((resolve) => listener.close(resolve));
  clearTimeout(timer);
}

export async function serve({ flags, createEngine }: Invocation): Promise<number> {
  const given = userEnvironment();
  const { settings: asked, db } = configure(flags, given);
  const settings = unwrap(readSettings(asked));
  const [token, log] = [tokenFor(settings), logTo(printJson)];

  let server: Server | undefined;
  const handle = getRequestListener((request) => server?.app.fetch(request) ?? problemResponse(STARTING), {
    overrideGlobalObjects: false,
    errorHandler: () => problemResponse(UNREADABLE),
  });
  const listener = createListener({ requestTimeout: REQUEST_MS }, handle);
  // Frees the socket of a client that has stopped reading. Heartbeats keep every other stream's in use.
  listener.setTimeout(REQUEST_MS + settings.slowReaderMs + settings.heartbeatMs + 2 * settings.leaseMs);
  // The port comes first, so that a second server started by mistake leaves the database as it was.
  const url = await listen(listener, settings);

  const told = deferred();
  for (const name of SIGNALS) process.on(name, told.resolve);
  const unlisten = (): void => {
    for (const name of SIGNALS) process.off(name, told.resolve);
  };
  try {
    const env = withoutToken(given, token);
    const engine = await createEngine({ storage: db, settings: { ...asked, token }, env, nodeKey: nodeKeyOf(env) });
    try {
      server = createServer(engine, { root: flags.root ?? ".", log: printJson });
      const tokenFile = settings.token ? undefined : saveToken(token, given);
      log("info", "listening", { url, pid: process.pid, tokenFile });
      // A browser sends a fragment to no server, and the console takes it out of the address at once.
      if (process.stderr.isTTY) say(`\nThe console is at ${url}/${tokenFile ? `#token=${token}` : ""}\n`);
      await told.promise;
      // With no handler left, a second signal ends the process at once.
      unlisten();
      await server.drain();
    } finally {
      await engine.close();
    }
  } finally {
    unlisten();
    await close(listener);
  }
  log("info", "stopped");
  return 0;
}
