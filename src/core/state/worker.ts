import type { CapabilityPolicy } from "../authority/policy.ts";
import type { Notice } from "../contracts/notice.ts";
import { isKind } from "../contracts/result.ts";
import type { Emission, FactOf, Preferences, WorkerFact } from "../journal/facts.ts";
import { textBody } from "../log/body.ts";
import { Log } from "../log/log.ts";
import { SentPacket } from "../log/sent.ts";
import { Baselines } from "./baselines.ts";
import { Entries } from "./entries.ts";
import { asHistory, type Loop, newLoop, type RouteState, type StreamState, type Turn, type Written } from "./loop.ts";

const CALIBRATION_SAMPLES = 5;
const FINGERPRINTS_KEPT = 64;

const writesFiles = ({ writes }: FactOf<"write.begun">): boolean =>
  writes.some(({ changes }) => changes.some(({ address }) => !address.includes("://")));

/** Everything that is known about a worker: a fold over its facts. */
export class WorkerState {
  readonly name: string;
  readonly log: Log;
  readonly sent: SentPacket;
  readonly baselines: Baselines;
  readonly entries: Entries;
  readonly loops: Loop[];
  /** By `loop/turn`. */
  readonly programs: Map<string, Emission>;
  readonly streams: Map<string, StreamState>;
  /** Streams that are running, or have ended with no row to say so yet. */
  readonly openStreams = new Set<StreamState>();
  /** File changes that have not been undone. */
  written: Written[] = [];
  /** Rows for the next turn. */
  inbox: FactOf<"arrived">[];
  /** How many of the changes to shared entries it has been told of. */
  heard: number;
  /** Questions of running streams, by id. */
  readonly questions = new Map<string, FactOf<"asked"> & { resolution?: FactOf<"answered">["resolution"] }>();
  /** By `family/alias`. */
  readonly definitions: Map<string, FactOf<"defined">>;
  capabilities: CapabilityPolicy = {};
  preferences: Preferences;
  vocabulary: FactOf<"vocabulary"> | undefined;
  /** How many facts of its own stream this is the fold of. */
  applied = 0;
  /** For the next packet. */
  notices: Notice[] = [];
  /** The engine has had to make room, and the model has not curated since. */
  overflowed = false;
  readonly #routes: Map<string, RouteState>;
  #noticesSent = 0;

  /** With `source`, a fork: its history, folds, own space and definitions, but none of its live work or its costs. */
  constructor(name: string, source?: WorkerState) {
    this.name = name;
    this.log = new Log(source?.log);
    this.sent = source?.sent.fork() ?? new SentPacket();
    this.baselines = new Baselines(source?.baselines);
    this.entries = source?.entries.fork() ?? new Entries();
    this.loops = source?.loops.map(asHistory) ?? [];
    this.programs = new Map(source?.programs);
    this.streams = new Map(source?.streams);
    for (const stream of source?.openStreams ?? []) {
      if (stream.end) this.openStreams.add(stream);
      else this.streams.delete(stream.path);
    }
    this.inbox = [...(source?.inbox ?? [])];
    this.heard = source?.heard ?? 0;
    this.definitions = new Map(source?.definitions);
    this.vocabulary = source?.vocabulary;
    this.preferences = source?.preferences ?? {};
    this.#routes = structuredClone(source ? source.#routes : new Map());
  }

  /** The unfinished loop. */
  get loop(): Loop | undefined {
    const last = this.loops.at(-1);
    return last?.ending ? undefined : last;
  }

  route(id: string): RouteState {
    const route = this.#routes.get(id) ?? { samples: [] };
    this.#routes.set(id, route);
    return route;
  }

  apply(fact: WorkerFact): void {
    this.applied++;
    switch (fact.type) {
      case "arrived":
        this.inbox.push(fact);
        break;
      case "heard":
        this.heard = fact.changes;
        break;
      case "capabilities":
        this.capabilities = fact.policy;
        break;
      case "preferences":
        this.preferences = fact.preferences;
        break;
      case "stream.output": {
        const stream = this.streams.get(fact.path);
        if (stream) stream.kept = { ...stream.kept, [fact.channel]: (stream.kept?.[fact.channel] ?? "") + fact.text };
        break;
      }
      case "vocabulary":
        this.vocabulary = fact;
        break;
      case "defined":
        this.definitions.set(`${fact.family}/${fact.alias}`, fact);
        break;
      case "forgotten":
        this.definitions.delete(`${fact.family}/${fact.alias}`);
        break;
      case "asked":
        this.questions.set(fact.id, { ...fact });
        break;
      case "answered":
        Object.assign(this.questions.get(fact.id) ?? {}, { resolution: fact.resolution });
        break;
      case "stream.running":
        Object.assign(this.streams.get(fact.path) ?? {}, { remains: fact.remains });
        break;
      case "loop.queued":
        this.loops.push(newLoop(fact.loop, fact.terms));
        break;
      case "prompt":
        this.loops[fact.loop - 1]?.prompts.push(fact);
        break;
      case "notice":
        this.notices.push(fact.notice);
        break;
      case "entry":
        this.entries.apply(fact.path, fact.hunks);
        break;
      case "limit":
        this.route(fact.route).limit = fact;
        break;
      case "undone": {
        const at = this.written.findLastIndex(
          ({ order, change }) => order === fact.order && change.address === fact.address,
        );
        if (at >= 0) this.written.splice(at, 1);
        break;
      }
      case "stream.started": {
        const stream: StreamState = { ...fact };
        this.streams.set(fact.path, stream);
        this.openStreams.add(stream);
        if (this.loop && fact.effect === "host") this.loop.effects++;
        break;
      }
      case "stream.ended":
        Object.assign(this.streams.get(fact.path) ?? {}, { end: fact.end, kept: undefined });
        for (const { id, path } of this.questions.values()) if (path === fact.path) this.questions.delete(id);
        break;
      default:
        if (this.loop) this.#applyToLoop(fact, this.loop);
    }
  }

  #applyToLoop(fact: WorkerFact, loop: Loop): void {
    switch (fact.type) {
      case "loop.ending":
        loop.closing = fact.ending;
        break;
      case "loop.ended":
        loop.ending = fact.ending;
        loop.turn = undefined;
        break;
      case "loop.parked":
        loop.parked = { reason: fact.reason, until: fact.until };
        loop.fingerprints = [];
        break;
      case "chosen":
        loop.chosen = { ...loop.chosen, ...fact.chosen };
        break;
      case "spawned":
        if (!loop.children.includes(fact.worker)) loop.children = [...loop.children, fact.worker];
        break;
      case "replied":
        loop.lastReply = fact.text;
        break;
      case "delegated":
        loop.delegated.push(fact.accounting);
        loop.spend.add(fact.accounting);
        break;
      case "loop.woke":
        loop.parked = undefined;
        loop.polls++;
        break;
      case "turn.opened":
        this.#openTurn(fact, loop);
        break;
      default:
        if (loop.turn) this.#applyToTurn(fact, loop, loop.turn);
    }
  }

  #openTurn({ kind }: FactOf<"turn.opened">, loop: Loop): void {
    const logStart = this.log.items.length;
    loop.turn = { number: ++loop.turns, kind, rows: 0, refused: 0, logStart, doneSteps: new Set(), changes: [] };
    if (kind === "initialization") return;
    loop.promptsSeen = loop.prompts.length;
    this.inbox = [];
    for (const stream of this.openStreams) if (stream.end && this.openStreams.delete(stream)) loop.polls = 0;
  }

  #applyToTurn(fact: WorkerFact, loop: Loop, turn: Turn): void {
    switch (fact.type) {
      case "turn.closed":
        this.#closeTurn(fact, loop, turn);
        break;
      case "packet":
        this.sent.apply(fact.change, this.log);
        this.log.changed.clear();
        for (const piece of fact.change.put) this.baselines.sent(piece);
        this.#noticesSent = this.notices.length;
        turn.weight = fact.weight;
        break;
      case "request":
        loop.unanswered.push(fact);
        break;
      case "response":
        loop.unanswered = loop.unanswered.slice(1);
        loop.requests.push(fact.accounting);
        loop.spend.add(fact.accounting);
        if (!fact.aside) this.#answer(fact, loop, turn);
        else if (fact.emission && fact.step !== undefined)
          turn.asides = (turn.asides ?? new Map()).set(fact.step, fact.emission);
        break;
      case "program":
        this.#admit({ text: fact.text, reasoning: "", cutOff: false }, loop, turn);
        break;
      case "row":
        this.#addRow(fact, loop, turn);
        break;
      case "steps.done":
        for (const step of fact.steps) turn.doneSteps.add(step);
        turn.proposal = undefined;
        turn.calling = undefined;
        break;
      case "curated":
        // To OPEN what did not fit is not to make room for it.
        if (fact.curation.action !== "open" && fact.curation.rows.length > 0) this.overflowed = fact.byEngine ?? false;
        this.log.curate(fact.curation);
        break;
      case "proposed":
        turn.proposal = { ...fact };
        break;
      case "decided":
        if (turn.proposal) turn.proposal.decision = fact.decision;
        break;
      case "call.begun":
        turn.calling = fact;
        loop.effects++;
        break;
      case "withdrawn":
        this.#withdraw(fact, loop, turn);
        break;
      case "write.begun":
        turn.writing = fact;
        if (writesFiles(fact)) loop.effects++;
        // Counted as written from now on, so that undo covers a write whose end a crash has lost.
        for (const change of fact.writes.flatMap((write) => write.changes)) {
          if (!change.address.includes("://")) this.written.push({ ...fact.during, order: fact.order, change });
        }
        break;
      case "write.ended":
        this.#endWrite(fact, turn);
        break;
    }
  }

  #answer({ route: id, accounting, emission, problem, overflow }: FactOf<"response">, loop: Loop, turn: Turn): void {
    loop.overflows = overflow ? loop.overflows + 1 : emission ? 0 : loop.overflows;
    if (!emission) return;
    const [route, tokens] = [this.route(id), accounting.usage?.inputTokens];
    route.answeredWeight = turn.weight;
    if (tokens && turn.weight)
      route.samples = [...route.samples, { tokens, weight: turn.weight }].slice(-CALIBRATION_SAMPLES);
    if (problem) {
      turn.refused++;
      return;
    }

    this.log.answered();
    this.notices = this.notices.slice(this.#noticesSent);
    this.#admit(emission, loop, turn);
  }

  #admit(program: Emission, loop: Loop, turn: Turn): void {
    turn.program = program;
    turn.logStart = this.log.items.length;
    this.programs.set(`${loop.number}/${turn.number}`, program);
  }

  #addRow({ row }: FactOf<"row">, loop: Loop, turn: Turn): void {
    turn.rows++;
    // The `ops` row shows the turn's program, which is not stored a second time.
    const isProgram = row.op === "ops" && turn.program?.text;
    this.baselines.add(this.log.add(isProgram ? { ...row, body: textBody(isProgram) } : row));

    if (row.problem && isKind(row.problem, "invalid-output")) loop.refusedAnswers++;
  }

  #withdraw({ intent }: FactOf<"withdrawn">, loop: Loop, turn: Turn): void {
    if (intent === "request") loop.unanswered = loop.unanswered.slice(0, -1);
    else {
      loop.effects--;
      turn.calling = undefined;
      this.#endWrite({ landed: turn.writing?.writes.map(() => 0) ?? [] }, turn);
    }
  }

  #endWrite({ landed }: Pick<FactOf<"write.ended">, "landed">, turn: Turn): void {
    const writes = turn.writing?.writes ?? [];
    const failed = new Set(writes.flatMap(({ changes }, index) => changes.slice(landed[index])));
    if (failed.size > 0) this.written = this.written.filter(({ change }) => !failed.has(change));
    for (const change of writes.flatMap(({ changes }, index) => changes.slice(0, landed[index]))) {
      turn.changes.push(change);
      this.baselines.wrote(change);
    }
    turn.writing = undefined;
  }

  #closeTurn({ kind, activeMs, score }: FactOf<"turn.closed">, loop: Loop, turn: Turn): void {
    loop.turn = undefined;
    loop.activeMs = activeMs;
    if (kind !== "inference") return;
    if (turn.program || turn.refused > 0 || (loop.terms.single && turn.asides)) {
      loop.modelTurns++;
      loop.recovering = !turn.program;
    }
    if (!score) return;
    loop.strikes = score.struck ? loop.strikes + 1 : 0;
    loop.fingerprints = [...loop.fingerprints, score.fingerprint].slice(-FINGERPRINTS_KEPT);
  }
}
