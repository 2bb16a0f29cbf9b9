import type { Authority, CapabilityPolicy } from "../authority/policy.ts";
import type { RootRecords } from "../checkout/root.ts";
import type { Notice } from "../contracts/notice.ts";
import type { Problem, Result } from "../contracts/result.ts";
import type { Purpose, Rules } from "../decisions/governor.ts";
import type { Decide } from "../decisions/transforms.ts";
import type { BranchOutcome, FactOf, LoopTerms, Moment, WorkerFact, WorkspaceFact } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import type { Search } from "../ports/search.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import type { World } from "../resources/resource.ts";
import type { Loop, Turn } from "../state/loop.ts";
import type { Versions } from "../state/versions.ts";

/** What policy has taken from a child, beyond what its parent lacks. */
export interface Shape {
  limits: Partial<Pick<LoopTerms, "maxChildren" | "maxDepth" | "maxTurns" | "maxCostUsd">>;
  capabilities: CapabilityPolicy;
}

/** A loop whose bill and limits cover a request. */
export interface Payer {
  loop: Loop;
  rules: Rules;
}

/** The rules that a step was admitted under, and how to admit it once more. They can change while it waits. */
export interface Admission {
  rules: Rules;
  again(): Result<void>;
}

export interface Delegation {
  /** Generated if absent. */
  name?: string;
  task: string;
  forks: boolean;
  branch?: string;
  shape: Shape;
}

/** The git branch that a child's loop has been given. */
export interface OwnBranch {
  readonly name: string;
  /** Refuses while the checkout is dirty, or somewhere else. */
  check(): Promise<Result<void>>;
  /** Puts the checkout back where it was, if it can. */
  leave(): Promise<BranchOutcome>;
}

/** The other workers, as one of them deals with them. What is not async takes effect with the step that asks for it. */
export interface Team {
  /** Who gets its result: the nearest worker above it that has not finished. */
  readonly parent?: string;
  /** The live workers whose results it gets. */
  readonly children: string[];
  /** This loop and each unfinished one above it, the top first. */
  readonly payers: Payer[];
  /** How many workers are above it. */
  readonly depth: number;
  readonly purpose: Purpose;
  readonly branch?: OwnBranch;
  /** Gives the child's name. */
  spawn(delegation: Delegation): Result<string>;
  /** How many workers are above one that a message would set going again. Undefined if it would not. */
  depthOfFinished(name: string): number | undefined;
  /** The recipient must have been loaded through `worker`. `shape` is for one that has finished. */
  message(name: string, text: string, shape?: Shape): Result<void>;
  /** Cancels a worker and all below it. */
  cancel(name: string): Promise<Result<void>>;
  /** Cancels all below this worker. */
  dismiss(): Promise<void>;
}

/** What a running loop has to work with. */
export interface Context extends World {
  readonly system: System;
  readonly blobs: Pick<Storage, "getBlob" | "putBlob">;
  readonly search: Search;
  readonly versions: Versions;
  readonly records: RootRecords;
  readonly authority: Authority;
  readonly team: Team;
  readonly loop: Loop;
  /** The operator's, as this instance last read them. */
  readonly rules: Rules;
  /** Whether any policy had been stored by then. */
  readonly isGoverned: boolean;
  /** Of the step that is under way. */
  admission?: Admission;

  readonly decide: Decide;
  /** Reads any policy that has been stored since the last commit. */
  refreshRules(): Promise<void>;
  /** Commits an intent, unless the rules are no longer `under`. Then it is withdrawn, and this gives false. */
  intend(
    intent: FactOf<FactOf<"withdrawn">["intent"]>,
    under: Rules | undefined,
    options?: { sync?: boolean },
  ): Promise<boolean>;
  /** Stops the loop where it is, to be resumed. */
  park(reason: Problem): void;

  record(fact: WorkerFact): void;
  recordShared(fact: WorkspaceFact): void;
  commit(options?: { sync?: boolean }): Promise<void>;
  /** Tells clients something that the model need not hear. */
  report(notice: Notice): void;
  /** Puts the turn's proposal to the client, and resolves once it is decided, `ms` have passed or the loop stops. */
  askClient(ms: number): Promise<void>;
  /** One call to the child model. */
  askModel(prompt: string, step: number): Promise<Result<string>>;
  /** Where a write that begins now stands among all those of the workspace. */
  stamp(): { order: number; during: Moment };
}

export function openTurn({ loop }: Pick<Context, "loop">): Turn {
  if (!loop.turn) throw new Error("No turn is open.");
  return loop.turn;
}

/** The coordinates that the next row will have. */
export function nextPath(context: Pick<Context, "loop">): string {
  const turn = openTurn(context);
  return `${context.loop.number}/${turn.number}/${turn.rows + 1}`;
}

export function addRow(context: Pick<Context, "loop" | "record">, draft: Draft): void {
  const { loop } = context;
  const turn = openTurn(context);
  const origin = draft.origin ?? (turn.kind === "inference" ? undefined : loop.terms.route ? "_plurnk" : "client");
  const problem = draft.problem && { ...draft.problem, instance: `log:///${nextPath(context)}/${draft.op}` };
  const tags = turn.kind === "initialization" ? ["_plurnk", draft.op === "COPY" ? "backup" : "init"] : draft.tags;
  // An object that starts with a spread gets a shape of its own in V8, which makes every sweep of the log slow.
  const row = { loop: loop.number, turn: turn.number, sequence: turn.rows + 1, ...draft, origin, problem, tags };
  context.record({ type: "row", row });
}

/** Records the rows of some steps together with the fact that they are done. */
export function finishSteps(context: Context, steps: number[], drafts: readonly Draft[]): void {
  for (const draft of drafts) addRow(context, draft);
  context.record({ type: "steps.done", steps });
}
