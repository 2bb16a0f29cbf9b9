import type * as Api from "@opentelemetry/api";
import type { Attributes, Span } from "@opentelemetry/api";
import type { RequestAccounting } from "../../core/contracts/accounting.ts";
import type { Problem } from "../../core/contracts/result.ts";
import type { FactOf, WorkerFact } from "../../core/journal/facts.ts";
import type { Row } from "../../core/journal/rows.ts";
import type { Loop } from "../../core/state/loop.ts";
import type { Observed, Observer } from "../../core/workers/observer.ts";
import { type Outcome, ofLoop, ofOutcome, ofRequests, ofResponse, ofRoute } from "./attributes.ts";

const UNFINISHED: Outcome = { status: 202 };

/** The operation under way. No fact says that one begins, so its span is opened late and dated back to `since`. */
interface Operation {
  since: number;
  span?: Span;
  rows: Row[];
  spawned?: string;
  /** The path of the stream that it started. */
  stream?: string;
  /** The steps of a proposal: when each came, by name. */
  events: [name: string, at: number][];
}

/** The SDK calls the host's span processors and samplers, and a fault in those must not stop a loop. */
function harmlessly<T>({ diag }: typeof Api, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    diag.error("Fenceline could not record a span.", error);
    return undefined;
  }
}

/** Turns the facts of one stretch of a loop into its span, and those of its turns, model calls and operations. */
class LoopTrace implements Observer {
  readonly #api: typeof Api;
  readonly #tracer: Api.Tracer;
  readonly #loop: Loop;
  /** A tree of loops reads the wall clock once, so that no span seems to begin before its parent. */
  readonly #epoch: number;
  readonly #span: Span;
  readonly #requests: RequestAccounting[] = [];
  readonly #calls: { route: string; span: Span }[] = [];
  /** Operations that are waiting for their stream to end, by its path. */
  readonly #running = new Map<string, Span>();
  /** The operations that have set a worker going, by its name. */
  readonly #causes = new Map<string, Span>();
  #turn: Span | undefined;
  #operation: Operation;

  constructor(api: typeof Api, observed: Observed) {
    const { loop, worker } = observed;
    const above = observed.above instanceof LoopTrace ? observed.above : undefined;
    this.#api = api;
    this.#tracer = api.trace.getTracer("fenceline");
    this.#loop = loop;
    this.#epoch = above ? above.#epoch : Date.now() - performance.now();
    const parent = above && (above.#causes.get(worker) ?? above.#span);
    if (above) above.#causes.delete(worker);
    this.#span = this.#start(loop.terms.route ? "invoke_agent" : "program", parent, ofLoop(observed));
    this.#operation = this.#nextOperation();
    if (loop.turn) this.#openTurn();
  }

  see(fact: WorkerFact): void {
    harmlessly(this.#api, () => this.#follow(fact));
  }

  close(reason: Problem | undefined): void {
    harmlessly(this.#api, () => this.#endAll(reason));
  }

  #follow(fact: WorkerFact): void {
    switch (fact.type) {
      case "turn.opened":
        this.#openTurn();
        break;
      case "turn.closed":
        this.#closeTurn();
        break;
      case "request":
        this.#request(fact);
        break;
      case "withdrawn":
        if (fact.intent === "request") this.#end(this.#calls.pop()?.span, UNFINISHED);
        break;
      case "response":
        this.#response(fact);
        break;
      case "delegated":
        this.#requests.push(fact.accounting);
        break;
      case "row":
        // Rows that come before a turn's program are arrivals.
        if (this.#loop.turn?.program) this.#operation.rows.push(fact.row);
        break;
      case "proposed":
        this.#operation.events.push(["proposed", this.#now()]);
        break;
      case "decided":
        this.#operation.events.push([fact.decision.verdict, this.#now()]);
        break;
      case "spawned":
        this.#operation.spawned = fact.worker;
        break;
      case "stream.started":
        this.#operation.stream = fact.path;
        break;
      case "stream.ended":
        this.#endStream(fact);
        break;
      case "steps.done":
        this.#finishOperation(this.#operation.rows, fact.steps.length);
        break;
    }
  }

  #endAll(reason: Problem | undefined): void {
    const waiting = this.#loop.turn?.proposal?.proposal.op;
    const operation = waiting ? this.#openOperation(waiting) : this.#operation.span;
    const open = [...this.#calls.map(({ span }) => span), ...this.#running.values(), operation, this.#turn];
    for (const span of open) this.#end(span, UNFINISHED);
    this.#end(this.#span, this.#loop.ending ?? { ...UNFINISHED, problem: reason }, ofRequests(this.#requests));
  }

  #now(): number {
    return this.#epoch + performance.now();
  }

  #start(name: string, parent: Span | undefined, attributes: Attributes, options?: Api.SpanOptions): Span {
    const { context, trace } = this.#api;
    const within = parent ? trace.setSpan(context.active(), parent) : context.active();
    return this.#tracer.startSpan(name, { attributes, startTime: this.#now(), ...options }, within);
  }

  #end(span: Span | undefined, outcome: Outcome, attributes?: Attributes): void {
    span?.setAttributes({ ...attributes, ...ofOutcome(outcome) });
    if (outcome.status >= 400) span?.setStatus({ code: this.#api.SpanStatusCode.ERROR });
    span?.end(this.#now());
  }

  #nextOperation(): Operation {
    return { since: this.#now(), rows: [], events: [] };
  }

  #openTurn(): void {
    const { number, kind } = this.#loop.turn ?? {};
    this.#turn = this.#start("turn", this.#span, { "fenceline.turn": number, "fenceline.turn.kind": kind });
    this.#operation = this.#nextOperation();
  }

  #closeTurn(): void {
    // WAIT and the concluding KILL are not steps, and nor is a proposal that the loop's end has withdrawn.
    const written = this.#operation.rows.filter(({ op, origin }) => !origin && op !== "ops" && op !== "error");
    for (const row of written) this.#finishOperation([row], 1);
    this.#end(this.#operation.span, UNFINISHED);
    this.#end(this.#turn, { status: 200 });
    [this.#turn, this.#operation] = [undefined, this.#nextOperation()];
  }

  #request({ route, aside }: FactOf<"request">): void {
    const parent = aside && this.#loop.turn?.program ? this.#openOperation("BARE") : this.#turn;
    const attributes: Attributes = { "gen_ai.operation.name": "chat", ...ofRoute(route) };
    const name = `chat ${attributes["gen_ai.request.model"]}`;
    this.#calls.push({ route, span: this.#start(name, parent, attributes, { kind: this.#api.SpanKind.CLIENT }) });
  }

  #response(fact: FactOf<"response">): void {
    const { accounting, problem, route, aside } = fact;
    this.#requests.push(accounting);
    // Calls that are open together were sent together, so it does not matter which of them this one ends.
    const index = this.#calls.findIndex((call) => call.route === route);
    const [call] = index < 0 ? [] : this.#calls.splice(index, 1);
    this.#end(call?.span, { status: problem?.status ?? 200, problem }, ofResponse(fact));
    if (!aside) this.#operation.since = this.#now();
  }

  #openOperation(op: string): Span {
    const operation = this.#operation;
    const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": op };
    operation.span ??= this.#start(`execute_tool ${op}`, this.#turn, attributes, { startTime: operation.since });
    for (const [name, at] of operation.events.splice(0)) operation.span.addEvent(name, at);
    return operation.span;
  }

  /** Steps that are carried out as one, such as neighbouring EDITs, share a span. The worst row speaks for them. */
  #finishOperation([first, ...others]: readonly Row[], count: number): void {
    if (!first) return;
    const { spawned, stream } = this.#operation;
    const span = this.#openOperation(first.op).setAttributes({
      "gen_ai.tool.call.id": `${first.loop}/${first.turn}/${first.sequence}`,
      "fenceline.operations": count,
    });
    const worst = others.reduce((worst, row) => (row.status > worst.status ? row : worst), first);
    if (spawned) this.#causes.set(spawned, span);
    if (stream) this.#running.set(stream, span);
    else this.#end(span, worst);
    this.#operation = this.#nextOperation();
  }

  #endStream({ path, end }: FactOf<"stream.ended">): void {
    const { turn, number } = this.#loop;
    this.#end(this.#running.get(path), end, { "process.exit.code": end.exitCode });
    this.#running.delete(path);
    // The next operation of a turn waits for its commands, and that time is theirs.
    const wasAwaited = path.startsWith(`${number}/${turn?.number}/`) && this.#operation.events.length === 0;
    if (wasAwaited) this.#operation.since = this.#now();
  }
}

export const traceLoop = (api: typeof Api, observed: Observed): Observer | undefined =>
  harmlessly(api, () => new LoopTrace(api, observed));
