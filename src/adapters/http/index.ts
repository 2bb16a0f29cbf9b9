import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Engine } from "../../core/api.ts";
import { FencelineError, problem, refusal } from "../../core/contracts/result.ts";
import { refuseUnknown } from "../../core/workspace/terms.ts";
import { admit } from "./admit.ts";
import { type Authenticate, identify, isForwarded, ownerOf } from "./callers.ts";
import { siteGuard } from "./guard.ts";
import { readInput } from "./input.ts";
import { Runs, Tally } from "./load.ts";
import { faultOf, type LogEntry, logTo } from "./log.ts";
import { Places } from "./places.ts";
import { problemOf, problemResponse, unavailable } from "./problems.ts";
import { keepResuming } from "./recovery.ts";
import { EventStream } from "./stream.ts";

export type { Authenticate, Caller, Tenant } from "./callers.ts";
export type { LogEntry };

export interface ServerOptions {
  /** The folder of the workspace that a client gets when it names none. Without it, that one has no files. */
  root?: string;
  /** Admits callers who do not have the `token`. */
  authenticate?: Authenticate;
  /** Nothing is logged without it. */
  log?(entry: LogEntry): void;
  /** False leaves a loop that was cut off until a client rejoins it. */
  resume?: boolean;
}

export interface Server {
  /** Mount it with `route`, or hand its `fetch` to a listener. */
  app: Hono;
  /** Refuses new requests, gives work `drainMs` to finish, and ends every stream. Close the engine afterwards. */
  drain(): Promise<void>;
}

const PAGE = `Fenceline

This is an agent server. It speaks AG-UI: POST a run input to agui, beside this page, with your credentials.
`;

const DRAINING = unavailable(
  "draining",
  "The server is stopping.",
  "Run again, on another instance or once it is back.",
);

/** Reads a JSON body, and no more of it than the limit. */
async function readBody(context: Context, maxSize: number): Promise<string> {
  if (!/^application\/json\s*(;|$)/i.test(context.req.header("content-type") ?? ""))
    throw refusal(415, "not-json", "The body is not declared as JSON.", "Send `Content-Type: application/json`.");
  const onError = (): never => {
    const recovery = "Leave out earlier messages, which the server has, or raise maxRequestBytes.";
    throw refusal(413, "body-too-large", `The body is over ${maxSize} bytes.`, recovery);
  };
  try {
    await bodyLimit({ maxSize, onError })(context, async () => {});
    return await context.req.text();
  } catch (error) {
    throw error instanceof FencelineError
      ? error
      : refusal(400, "bad-request", "The body broke off.", "Send it again.");
  }
}

/** An AG-UI server on an engine, under that engine's settings. */
export function createServer(engine: Engine, options: ServerOptions = {}): Server {
  refuseUnknown(options, ["root", "authenticate", "log", "resume"]);
  const { settings } = engine;
  if (!settings.token && !options.authenticate)
    throw refusal(400, "no-authentication", "A server must know its callers.", "Set `token`, or pass `authenticate`.");

  const log = logTo(options.log);
  const [places, runs] = [new Places(engine, options.root), new Runs(settings.maxRuns, log)];
  const requests = new Tally("requests open", settings.maxRequests);
  const streams = new Set<EventStream>();
  const stopping = new AbortController();
  let [drained, isOver]: [Promise<void> | undefined, boolean] = [undefined, false];

  function refuseIfStopping(): void {
    if (stopping.signal.aborted || engine.closed.aborted) throw new FencelineError(DRAINING);
  }

  function reported(error: unknown): ReturnType<typeof problemOf> {
    if (!(error instanceof FencelineError)) log("error", "fault", faultOf(error));
    return problemOf(error);
  }

  async function serveRun(context: Context): Promise<Response> {
    const began = Date.now();
    const caller = await identify(context, settings.token, options.authenticate);
    refuseIfStopping();
    requests.refuseIfFull();
    const [release, notes] = [requests.add(), { owner: ownerOf(caller) }];
    const record = (outcome: object): void => {
      release();
      log("info", "request", { ...notes, ...outcome, ms: Date.now() - began });
    };
    try {
      const body = await readBody(context, settings.maxRequestBytes);
      const input = readInput(body);
      const tell = await admit(
        { input, body, notes, isForwarded: isForwarded(context) },
        { engine, places, runs, caller },
      );
      const stream = new EventStream(input, settings);
      if (isOver) stream.fail(DRAINING);
      streams.add(stream);
      void tell(stream)
        .catch((error) => stream.fail(reported(error)))
        .then(() => stream.over)
        .then((why) => {
          streams.delete(stream);
          record({
            status: 200,
            ...(typeof why === "string" ? { ended: why } : { ended: "failed", problem: why.type }),
          });
        });
      return stream.response;
    } catch (error) {
      const cause = reported(error);
      record({ status: cause.status, problem: cause.type });
      return problemResponse(cause);
    }
  }

  async function drain(): Promise<void> {
    stopping.abort();
    log("info", "draining", { streams: streams.size });
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, settings.drainMs);
      void requests
        .empty()
        .then(() => runs.tally.empty())
        .then(() => resolve(clearTimeout(timer)));
    });
    isOver = true;
    for (const stream of streams) stream.fail(DRAINING);
  }

  const only =
    (method: string): MiddlewareHandler =>
    async () => {
      const response = problemResponse(problem(405, "wrong-method", `This address takes only ${method}.`));
      response.headers.set("allow", method);
      return response;
    };

  // Each route has its own guard: one on `*` would also cover the routes of a host that mounts this at its top.
  const guard = siteGuard(settings);
  const app = new Hono()
    .get("/", guard, (context) => context.text(PAGE))
    .get("/health", guard, (context) => context.json({ status: "alive" }))
    .get("/ready", guard, (context) => {
      refuseIfStopping();
      return context.json({ status: "ready" });
    })
    .post("/agui", guard, serveRun)
    .all("/agui", guard, only("POST"))
    .notFound(() =>
      problemResponse(problem(404, "not-found", "Nothing is served here.", { recovery: "POST to /agui." })),
    )
    .onError((error) => {
      const cause = reported(error);
      if (cause.status !== 503) log("warn", "refused", { status: cause.status, problem: cause.type });
      return problemResponse(cause);
    });

  if (options.resume !== false) keepResuming({ engine, places, runs, log }, stopping.signal);
  return { app, drain: () => (drained ??= drain()) };
}
