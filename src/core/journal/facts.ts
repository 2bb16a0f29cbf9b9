import * as v from "valibot";
import { CapabilityPolicy } from "../authority/policy.ts";
import { RequestAccounting } from "../contracts/accounting.ts";
import { IMPACTS } from "../contracts/impact.ts";
import { Notice } from "../contracts/notice.ts";
import { Problem } from "../contracts/result.ts";
import { EFFORTS } from "../ports/provider.ts";
import { ModelSpec, ProposalPolicy } from "../settings/settings.ts";
import { WorkspaceSettings } from "../settings/workspace.ts";
import { Curation, Draft, PacketChange, Row } from "./rows.ts";
import { Change, Write } from "./writes.ts";

const fact = <const T extends string, const E extends v.ObjectEntries>(type: T, entries: E) =>
  v.object({ type: v.literal(type), ...entries });

/** A model as the journal names it, with no key. `spec` is absent for a provider object, which cannot be stored. */
export const StoredRoute = v.object({
  id: v.string(),
  spec: v.optional(ModelSpec),
  baseUrl: v.optional(v.string()),
  contextWindow: v.optional(v.number()),
});
export type StoredRoute = v.InferOutput<typeof StoredRoute>;

/** What is fixed for the life of a loop. A loop with no route runs a client's program. */
export const LoopTerms = v.object({
  route: v.optional(StoredRoute),
  effort: v.picklist(EFFORTS),
  proposals: ProposalPolicy,
  maxTurns: v.number(),
  capabilities: v.optional(CapabilityPolicy),
  /** For a client's program: the conversation whose tools and policy it runs under. */
  onBehalfOf: v.optional(v.string()),
  /** There is someone to put questions to. */
  canAsk: v.optional(v.boolean()),
  maxCostUsd: v.optional(v.string()),
  maxTokens: v.optional(v.number()),
  loopTimeoutMs: v.optional(v.number()),
  maxChildren: v.optional(v.number()),
  maxDepth: v.optional(v.number()),
  /** The limits above that the operator's policy lowered when the loop was delegated. */
  shaped: v.optional(v.array(v.string())),
  /** The derived capability set that it runs under. */
  grant: v.optional(v.string()),
  /** Set for a passage of a flow, or a turn in a room. */
  purpose: v.optional(v.picklist(["passage", "room-turn"])),
  room: v.optional(v.string()),
  /** It has no tools: one model call is all of it. */
  single: v.optional(v.boolean()),
  /** The host's own, for the system message. */
  instructions: v.optional(v.string()),
  /** The answer must be JSON, in this JSON Schema where one is known, or in one of those that are `named`. */
  output: v.optional(
    v.object({
      schema: v.optional(v.string()),
      named: v.optional(v.array(v.object({ name: v.string(), schema: v.optional(v.string()) }))),
    }),
  ),
});
export type LoopTerms = v.InferOutput<typeof LoopTerms>;

/** What the operator's policy has picked for a loop, among what its terms allow. */
export const Choices = v.object({
  route: v.optional(StoredRoute),
  sections: v.optional(v.array(v.string())),
  schema: v.optional(v.string()),
});
export type Choices = v.InferOutput<typeof Choices>;

/** What a conversation's new loops run on, in place of the settings. */
export const Preferences = v.strictObject({
  model: v.optional(v.string()),
  childModel: v.optional(v.string()),
  effort: v.optional(v.picklist(EFFORTS)),
});
export type Preferences = v.InferOutput<typeof Preferences>;

/** An effect that waits for a decision. */
export const Proposal = v.object({
  id: v.string(),
  /** The operation or executor. */
  op: v.string(),
  /** The files to be written, or what a command is aimed at. */
  targets: v.array(v.string()),
  /** A unified diff of every file to be written. */
  diff: v.optional(v.string()),
  /** Exactly what will run. */
  command: v.optional(v.string()),
  cwd: v.optional(v.string()),
  env: v.optional(v.record(v.string(), v.string())),
  /** Set for a first read from a web host: accepting allows later reads from it. */
  host: v.optional(v.string()),
  /** What the model said it is for. */
  aside: v.optional(v.string()),
  /** Set when it must go to a person, whatever the run's terms and the allowed prefixes: its class, and who says so. */
  risk: v.optional(v.object({ class: v.picklist(IMPACTS), source: v.string() })),
  /** The id of an equivalent proposal that a person has lately been shown. */
  group: v.optional(v.string()),
});
export type Proposal = v.InferOutput<typeof Proposal>;

/** What became of a proposal. An accepted `body` is written as the whole file, in place of the edit. */
export const Decision = v.variant("verdict", [
  v.object({ verdict: v.literal("accept"), body: v.optional(v.string()) }),
  v.object({ verdict: v.literal("reject"), reason: v.optional(v.string()) }),
  v.object({ verdict: v.literal("timeout") }),
]);
export type Decision = v.InferOutput<typeof Decision>;

/** What a model wrote in one response. `cutOff` is set if the output limit stopped it. */
export const Emission = v.object({ text: v.string(), reasoning: v.string(), cutOff: v.boolean() });
export type Emission = v.InferOutput<typeof Emission>;

/** A turn of the conversation at the top of a tree of workers. */
const Moment = v.object({ worker: v.string(), loop: v.number(), turn: v.number() });
export type Moment = v.InferOutput<typeof Moment>;

/** The registry entry that an effect went through, as `compactBinding` writes it. */
const UsedEntry = v.optional(v.string());

export const StreamStart = v.object({
  /** `loop/turn/sequence` of the row that started it. */
  path: v.string(),
  executor: v.string(),
  /** Minutes, as the scope gave them. */
  timeout: v.optional(v.number()),
  poll: v.optional(v.number()),
  during: Moment,
  effect: v.optional(v.picklist(["host", "read", "pure"])),
  /** The remote address that it is the open connection to. */
  url: v.optional(v.string()),
  entry: UsedEntry,
});
export type StreamStart = v.InferOutput<typeof StreamStart>;

export const StreamEnd = v.object({
  status: v.number(),
  problem: v.optional(Problem),
  exitCode: v.optional(v.number()),
  /** The default channel comes first. */
  channels: v.record(v.string(), v.string()),
});
export type StreamEnd = v.InferOutput<typeof StreamEnd>;

/** What became of a child's branch. It has no `tip` if it was never made, and is `stranded` if the checkout needs repair. */
const BranchOutcome = v.object({ name: v.string(), tip: v.optional(v.string()), stranded: v.optional(v.boolean()) });
export type BranchOutcome = v.InferOutput<typeof BranchOutcome>;

/** A loop's final status, with its answer or its problem. */
export const Ending = v.object({
  status: v.number(),
  content: v.optional(v.string()),
  problem: v.optional(Problem),
  branch: v.optional(BranchOutcome),
});
export type Ending = v.InferOutput<typeof Ending>;

export const TurnKind = v.picklist(["inference", "initialization", "overflow", "operation", "maintenance"]);
export type TurnKind = v.InferOutput<typeof TurnKind>;

const Json = v.record(v.string(), v.unknown());
export const Interaction = v.object({
  toolName: v.string(),
  arguments: Json,
  message: v.optional(v.string()),
  responseSchema: Json,
});

export const Resolution = v.variant("status", [
  v.object({ status: v.literal("resolved"), payload: v.optional(v.unknown()) }),
  v.object({ status: v.literal("cancelled") }),
]);

const Steps = v.array(v.number());

/** What one worker's stream holds. A fact that names no loop is about the one that it is running. */
export const WorkerFact = v.variant("type", [
  fact("loop.queued", { loop: v.number(), terms: LoopTerms, at: v.number() }),
  /** `source` is the worker that sent it, and `id` a client's name for it. `open` are paths to READ along with it. */
  fact("prompt", {
    loop: v.number(),
    text: v.string(),
    source: v.optional(v.string()),
    id: v.optional(v.string()),
    open: v.optional(v.array(v.string())),
  }),
  /** A row for the next turn. It `wakes` a parked loop, and must be seen before the loop concludes. */
  fact("arrived", { draft: Draft, wakes: v.optional(v.boolean()) }),
  /** How many of the changes to shared entries it has been told of. */
  fact("heard", { changes: v.number() }),
  fact("replied", { text: v.string() }),
  /** A request by a descendant, which counts toward this loop's bill and limit. */
  fact("delegated", { accounting: RequestAccounting }),
  fact("preferences", { preferences: Preferences }),
  fact("capabilities", { policy: CapabilityPolicy }),
  /** With no definition, it only switches one that the operator gave or that was found. */
  fact("defined", {
    family: v.string(),
    alias: v.string(),
    author: v.picklist(["model", "client"]),
    enabled: v.boolean(),
    definition: v.optional(v.unknown()),
  }),
  fact("forgotten", { family: v.string(), alias: v.string() }),
  /** What programs are read with from now on, and the documents that describe it. */
  fact("vocabulary", { executors: v.array(v.string()), json: v.array(v.string()), documents: v.array(v.string()) }),
  /** It is settled how the loop ends, but what it started has yet to be stopped. */
  fact("loop.ending", { ending: Ending }),
  fact("loop.ended", { loop: v.number(), ending: Ending, at: v.number() }),
  /** With a reason it waits to be resumed; without, for its commands or for `until`. */
  fact("loop.parked", { reason: v.optional(Problem), until: v.optional(v.number()) }),
  fact("loop.woke", {}),
  fact("chosen", { chosen: Choices }),
  fact("spawned", { worker: v.string() }),
  /** Policy changed before the request, write or call just recorded was stored, so it was not made. */
  fact("withdrawn", { intent: v.picklist(["request", "write.begun", "call.begun"]) }),

  /** Any turn but turn zero takes in every prompt and ended stream that has not been shown. */
  fact("turn.opened", { kind: TurnKind }),
  fact("turn.closed", {
    kind: TurnKind,
    activeMs: v.number(),
    /** Set when operations ran. */
    score: v.optional(v.object({ struck: v.boolean(), fingerprint: v.string() })),
  }),
  fact("packet", { change: PacketChange, weight: v.number(), budget: v.optional(v.number()) }),
  /** An `aside` request is not for the turn's packet: its reply is data, never a program. */
  fact("request", { route: v.string(), aside: v.optional(v.boolean()) }),
  fact("response", {
    route: v.string(),
    aside: v.optional(v.boolean()),
    /** The BARE that it answers, and all that the model was sent for it. */
    step: v.optional(v.number()),
    question: v.optional(v.string()),
    accounting: RequestAccounting,
    emission: v.optional(Emission),
    overflow: v.optional(v.boolean()),
    /** Why the request failed, or why its emission was refused. */
    problem: v.optional(Problem),
  }),
  /** All that refusals have taught about a model's window, while it was `stated` to be that large. */
  fact("limit", {
    route: v.string(),
    stated: v.optional(v.number()),
    contextWindow: v.optional(v.number()),
    maxWeight: v.optional(v.number()),
  }),
  /** A program by the engine or a client, where a model turn has its response. */
  fact("program", { text: v.string() }),
  fact("row", { row: Row }),
  fact("steps.done", { steps: Steps }),
  fact("curated", { curation: Curation, byEngine: v.optional(v.boolean()) }),
  fact("notice", { notice: Notice }),

  /** `subject` identifies the effect; `refusals` are the rows to write if it is never decided. */
  fact("proposed", {
    proposal: Proposal,
    subject: v.string(),
    refusals: v.array(Draft),
    at: v.number(),
    expiresAt: v.optional(v.number()),
  }),
  fact("decided", { id: v.string(), decision: Decision }),
  /** `order` sorts writes across workers. */
  fact("write.begun", { steps: Steps, writes: v.array(Write), order: v.number(), during: Moment, entry: UsedEntry }),
  fact("call.begun", { step: v.number(), draft: Draft, entry: UsedEntry }),
  /** How many changes of each write landed. */
  fact("write.ended", { landed: v.array(v.number()) }),
  fact("undone", { order: v.number(), address: v.string() }),
  fact("entry", { path: v.string(), hunks: v.nullable(v.unwrap(Change.entries.hunks)) }),

  fact("stream.started", StreamStart.entries),
  /** What it would leave behind if the engine were killed. */
  fact("stream.running", { path: v.string(), remains: v.string() }),
  /** The start of its output, kept as it comes in case of a crash. */
  fact("stream.output", { path: v.string(), channel: v.string(), text: v.string() }),
  fact("asked", { id: v.string(), path: v.string(), interaction: Interaction, expiresAt: v.optional(v.number()) }),
  fact("answered", { id: v.string(), resolution: Resolution }),
  fact("stream.ended", { path: v.string(), end: StreamEnd }),
]);
export type WorkerFact = v.InferOutput<typeof WorkerFact>;
export type FactOf<T extends WorkerFact["type"]> = Extract<WorkerFact, { type: T }>;

export const WorkspaceFact = v.variant("type", [
  /** `root` is absent for a workspace with no disk. */
  fact("created", {
    root: v.optional(v.string()),
    /** Its files are a host's, and are given each time that it is opened. */
    givenFiles: v.optional(v.boolean()),
    checkout: v.optional(v.string()),
    labels: v.optional(v.record(v.string(), v.string())),
    settings: v.optional(WorkspaceSettings),
    at: v.number(),
  }),
  /** Stored with, or before, the first thing that a process writes after another has. */
  fact("held", { holder: v.string() }),
  fact("named", { name: v.string() }),
  fact("bound", { checkout: v.optional(v.string()) }),
  /** `bound` is all that its parent could do when it was born. A fork starts as the first `facts` of another worker. */
  fact("worker", {
    name: v.string(),
    parent: v.optional(v.string()),
    bound: v.optional(CapabilityPolicy),
    fork: v.optional(v.object({ worker: v.string(), facts: v.number() })),
  }),
  /** Whether a worker has an unfinished loop, so that this is known without loading it. */
  fact("live", { name: v.string(), live: v.boolean(), at: v.number() }),
  fact("branch.queued", { worker: v.string(), parent: v.string(), branch: v.string() }),
  /** Of the first batch: where the checkout stands as it begins, or why it cannot. */
  fact("batch.checked", {
    origin: v.optional(v.object({ branch: v.optional(v.string()), commit: v.string() })),
    refusal: v.optional(Problem),
  }),
  /** Of the first batch's first child. */
  fact("branch.staged", { stage: v.picklist(["entered", "stranded"]) }),
  fact("branch.closed", { worker: v.string() }),
  /** A step of a flow or a room, which only that layer reads. */
  fact("undertaking", { id: v.string(), fact: v.unknown() }),
  /** The row that tells others of a change to a shared entry. */
  fact("announced", { by: v.string(), draft: Draft }),
  /** The `members` definitions that a worker has enabled. */
  fact("members", { worker: v.string(), rules: v.array(v.object({ glob: v.string(), byModel: v.boolean() })) }),
  fact("entry", { path: v.string(), hunks: v.nullable(v.unwrap(Change.entries.hunks)) }),
]);
export type WorkspaceFact = v.InferOutput<typeof WorkspaceFact>;

/** What belongs to a root and outlives its workspaces. */
export const RootFact = v.variant("type", [
  fact("used", { workspace: v.string() }),
  fact("created", { path: v.string() }),
  fact("removed", { path: v.string() }),
  fact("prefix", { prefix: v.string(), allowed: v.boolean() }),
  fact("host", { host: v.string(), allowed: v.boolean() }),
]);
export type RootFact = v.InferOutput<typeof RootFact>;
