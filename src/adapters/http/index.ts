import { type Context, Hono } from "hono";
import type { Engine, Problem } from "../../core/api.ts";
import { FencelineError, problem, refusal } from "../../core/contracts/result.ts";
import { refuseUnknown } from "../../core/workspace/terms.ts";
import { admit } from "./admit.ts";
import { type Authenticate, identify, isForwarded, ownerOf } from "./callers.ts";
import { consoleRoutes } from "./console.ts";
import { federationRoutes } from "./federation.ts";
import { siteGuard } from "./guard.ts";
import { readBody, readInput } from "./input.ts";
import { Tally } from "./load.ts";
import { faultOf, type LogEntry, logTo } from "./log.ts";
import { Places } from "./places.ts";
import { problemOf, problemResponse, unavailable } from "./problems.ts";
import { keepResuming } from "./recovery.ts";
import { Runs } from "./runs.ts";
import { EventStream } from "./stream.ts";

export type { Authenticate, Caller, Tenant } from "./callers.ts";
export type { LogEntry };

/** What `createServer` takes. The rest comes from the engine's settings. */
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

/** The HTTP side of an engine. It does not listen by itself. */
export interface Server {
  /** Mount it with `route`, or hand its `fetch` to a listener. */
  app: Hono;
  /** Refuses new requests, gives work `drainMs` to finish, and ends every stream. Close the engine afterwards. */
  drain(): Promise<void>;
}

const PROBE_KEPT_MS = 1_000;

const DRAINING = unavailable(
  "draining",
  "The server is stopping.",
  "Run again, on another instance or once it is back.",
);

function onlyPost(): Response {
  const response = problemResponse(problem(405, "wrong-method", "This address takes only POST."));
  response.headers.set("allow", "POST");
  return response;
}

/** Whether the database answers. Anyone may ask, so one answer serves all who do within a second. */
function storageProbe(engine: Engine): () => Promise<boolean> {
  let last: { at: number; answer: Promise<boolean> } | undefined;
  const ask = (): Promise<boolean> =>
    engine.describe("ready").then(
      () => true,
      () => false,
    );
  return () => {
    if (!last || performance.now() - last.at > PROBE_KEPT_MS) last = { at: performance.now(), answer: ask() };
    return last.answer;
  };
}

/** An AG-UI server on an engine, under that engine's settings. */
export function createServer(engine: Engine, options: ServerOptions = {}): Server {
  refuseUnknown(options, ["root", "authenticate", "log", "resume"]);
  const { settings } = engine;
  if (!settings.token && !options.authenticate)
    throw refusal(400, "no-authentication", "A server must know its callers.", "Set `token`, or pass `authenticate`.");

  const log = logTo(options.log);
  const [places, runs] = [new Places(engine, options.root), new Runs(engine, log)];
  const requests = new Tally("requests open", settings.maxRequests);
  const streams = new Set<EventStream>();
  const stopping = new AbortController();
  let [drained, isOver]: [Promise<void> | undefined, boolean] = [undefined, false];

  function refuseIfStopping(): void {
    if (stopping.signal.aborted || engine.closed.aborted) throw new FencelineError(DRAINING);
  }

  function reported(error: unknown): Problem {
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
      const body = await readBody(context.req.raw, settings.maxRequestBytes);
      const input = readInput(body);
      const tell = await admit(
        { input, body, notes, isForwarded: isForwarded(context) },
        { engine, places, runs, caller },
      );
      if (isOver) throw new FencelineError(DRAINING);
      const stream = new EventStream(input, settings);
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

  // Each route has its own guard: one on `*` would also cover the routes of a host that mounts this at its top.
  const [guard, isStorageUp] = [siteGuard(settings), storageProbe(engine)];
  const app = new Hono()
    .route("/", consoleRoutes(guard))
    .route("/", federationRoutes({ engine, guard, requests, runs: runs.tally, log, refuseIfStopping }))
    .get("/health", guard, (context) => context.json({ status: "alive" }))
    .get("/ready", guard, async (context) => {
      refuseIfStopping();
      if (!(await isStorageUp()))
        return problemResponse(unavailable("storage-unreachable", "The database does not answer."));
      return context.json({ status: "ready" });
    })
    .post("/agui", guard, serveRun)
    .all("/agui", guard, onlyPost)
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
