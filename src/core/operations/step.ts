import type { PlainStatement, Selection, Statement } from "../../parser/index.ts";
import { displayTarget } from "../address/address.ts";
import type { Problem } from "../contracts/result.ts";
import type { PlannedCommand } from "../effects/command.ts";
import type { PlannedCall } from "../effects/remote.ts";
import type { PlannedWrite } from "../effects/write.ts";
import type { Curation, Draft } from "../journal/rows.ts";
import { formatScope } from "../text/scope.ts";

/** One statement of a program, ready to run. */
export interface Step<S extends Statement = Statement> {
  /** Its place in the program, which is how the journal knows that it is done. */
  index: number;
  statement: S;
  /** Its options, less those that belong to the engine. */
  options: Record<string, unknown>;
  /** As written, with any `+` or `-`. */
  tags: string[];
}

export type PlainStep = Step<PlainStatement>;

/** The steps still to come, some of which an operation may take along. */
export type Later = () => readonly Step[];

/** What an operation has decided. The runner does it. */
export interface Plan {
  rows?: Draft[];
  writes?: PlannedWrite[];
  command?: PlannedCommand;
  call?: PlannedCall;
  /** Does something inside the engine and gives its rows, in the same instant as the step is recorded as done. */
  act?(): Draft[];
  /** Applied unless a write fails. */
  curation?: Curation;
  /** Later steps that this plan covers too. */
  absorbs?: Step[];
  /** The worker cancels itself. */
  quits?: boolean;
}

export const selectionsOf = (statement: Statement): Selection[] =>
  "source" in statement ? [statement.source, statement.destination] : [statement];

/** A KILL with no slots asks to conclude. */
export const isConclusion = (statement: Statement): boolean =>
  statement.op === "KILL" && !statement.target && !statement.scope && !statement.metadata && !statement.matcher;

/** On these, tags choose and relabel other rows. */
export const isCuration = (statement: Statement): boolean =>
  statement.op === "OPEN" ||
  statement.op === "FOLD" ||
  (statement.op === "KILL" && statement.target?.kind === "url" && statement.target.scheme === "log");

/** A step's row, with whatever its outcome adds. Options are never stored in a row: they may hold secrets. */
export function draftOf({ statement, tags }: Step, { facts, ...outcome }: Partial<Draft> = {}): Draft {
  const selections = selectionsOf(statement);
  const operands = selections.flatMap(({ target }) => (target ? [displayTarget(target)] : []));
  const labels = isCuration(statement)
    ? []
    : tags.filter((tag) => !tag.startsWith("-")).map((tag) => tag.replace(/^\+/, ""));
  const scope = selections.flatMap((selection) => (selection.scope ? [formatScope(selection.scope)] : [])).join(" ");
  return {
    op: statement.op === "EXEC" ? statement.executor : statement.op,
    status: 200,
    operands: operands.length > 0 ? operands : undefined,
    pattern: selections[0]?.matcher?.raw,
    tags: labels.length > 0 ? [...new Set(labels)].sort() : undefined,
    ...outcome,
    // A `range` says the same as the scope that asked for it.
    facts: { aside: statement.aside || undefined, scope: (!facts?.range && scope) || undefined, ...facts },
  };
}

export const failed = (step: Step, problem: Problem, outcome?: Partial<Draft>): Draft =>
  draftOf(step, { ...outcome, status: problem.status, problem });

export const failing = (step: Step, { problem }: { problem: Problem }): Plan => ({ rows: [failed(step, problem)] });
