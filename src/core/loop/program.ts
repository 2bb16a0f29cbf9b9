import { type Diagnostic, type ParseResult, parseReasoning, parseTarget, type Statement } from "../../parser/index.ts";
import { isRecord, parseJson } from "../contracts/json.ts";
import { type Notice, notice } from "../contracts/notice.ts";
import { fail, ok, type Problem, problem, type Result } from "../contracts/result.ts";
import { blame } from "../effects/bounds.ts";
import type { Context } from "../effects/context.ts";
import type { Emission, TurnKind } from "../journal/facts.ts";
import type { Draft } from "../journal/rows.ts";
import { failed, isConclusion, type Step, selectionsOf } from "../operations/step.ts";
import { limitOf } from "../settings/settings.ts";
import { readProgram } from "./admission.ts";

/** A place in a program where nothing runs, and the row that says why. */
export interface Fault {
  index: number;
  fault: Draft;
}

export interface Program {
  reading: ParseResult;
  /** In written order. WAIT and the concluding KILL are not among them. */
  steps: (Step | Fault)[];
  waits: Step[];
  conclusions: Step[];
  notices: Notice[];
  /** Actions were dropped at `maxCommands`. */
  capped: boolean;
}

export const errorRow = (cause: Problem, facts?: Draft["facts"]): Draft => ({
  op: "error",
  status: cause.status,
  problem: cause,
  facts,
});

const TAKES_GROUPS = new Set(["READ", "KILL", "OPEN", "FOLD"]);
const HAS_EFFECTS = new Set(["EDIT", "COPY", "MOVE", "EXEC", "WORK", "FORK"]);

function readOptions(statement: Statement): Result<Pick<Step, "options" | "tags">> {
  const objects: Record<string, unknown>[] = [];
  for (const { metadata } of statement.op === "WAIT" ? [] : selectionsOf(statement)) {
    const block = metadata && metadata.length === 1 ? parseJson(`[${metadata[0]}]`) : metadata ? undefined : [];
    if (!Array.isArray(block) || !block.every(isRecord)) {
      return fail(400, "bad-options", "The options could not be read.", {
        recovery: 'Write one block of JSON, such as [{"tags":["draft"]}].',
      });
    }
    objects.push(...block);
  }
  const { tags = [], pattern: _pattern, ...options } = Object.assign({}, ...objects) as Record<string, unknown>;
  if (!Array.isArray(tags) || !tags.every((tag) => typeof tag === "string" && /^[+-]?[^\s+-]\S*$/.test(tag))) {
    return fail(400, "bad-options", "Tags must be a list of words.", { recovery: 'Write [{"tags":["draft"]}].' });
  }

  return ok({ options, tags });
}

/** `(log:///1/2, log:///1/4)` is two targets, but only if every piece is a URI: file names may hold commas and spaces. */
function ungrouped(statement: Statement): Statement[] {
  if ("source" in statement || !TAKES_GROUPS.has(statement.op) || !statement.target) return [statement];
  const pieces = statement.target.raw.split(/[,\s]+(?![^{[]*[}\]])/).filter(Boolean);
  const targets = pieces.length > 1 ? pieces.map((piece) => parseTarget(piece)) : [];
  if (targets.length === 0 || !targets.every((target) => target?.kind === "url")) return [statement];
  return targets.map((target) => ({ ...statement, target: target ?? null }));
}

const hasEffects = (statement: Statement): boolean =>
  HAS_EFFECTS.has(statement.op) || ((statement.op === "KILL" || statement.op === "SEND") && statement.target !== null);

function toStep(statement: Statement, index: number): Step | Fault {
  const read = readOptions(statement);
  const step = { index, statement, options: {}, tags: [], ...(read.ok && read.value) };
  if (!read.ok) return { index, fault: failed(step, read.problem) };
  if (statement.doubt && hasEffects(statement)) {
    const { message, recovery } = statement.doubt;
    return {
      index,
      fault: failed(step, problem(400, "doubtful-reading", `This was not run. ${message}`, { recovery })),
    };
  }
  return step;
}

const parseFault = ({ message, recovery, line, column, source }: Diagnostic): Draft =>
  errorRow(problem(400, "malformed-operation", message, { recovery, line, column, source }));

const advisory = ({ message, line, column }: Diagnostic): Notice => ({
  ...notice("warn", "parse_advisory", message),
  position: { type: "content-offset", line, column },
});

/** Lays a program out as steps. It depends on the text alone, so a resumed turn finds the same steps at the same places. */
export function layOut(emission: Emission, kind: TurnKind, { self, settings, rules }: Context): Program {
  const { maxCommands } = settings;
  const reading = readProgram(emission, kind, self.vocabulary);
  const notices = reading.diagnostics.filter(({ severity }) => severity === "warning").map(advisory);
  // A diagnostic with no position is for the host: the empty turn has a row of its own.
  const errors = reading.diagnostics.filter(
    ({ severity, line }) => severity === "error" && (line > 0 || kind !== "inference"),
  );
  const lineOf = (part: Statement | Diagnostic): number => ("op" in part ? part.position.line : part.line);
  const written = [...reading.statements, ...errors].sort((a, b) => lineOf(a) - lineOf(b));

  const program: Program = { reading, steps: [], waits: [], conclusions: [], notices, capped: false };
  let [index, actions] = [0, 0];
  for (const part of [...(emission.reasoning ? parseReasoning(emission.reasoning) : []), ...written]) {
    if (!("op" in part)) program.steps.push({ index: index++, fault: parseFault(part) });
    else if (part.op === "WAIT" || isConclusion(part)) {
      program[part.op === "WAIT" ? "waits" : "conclusions"].push({
        index: index++,
        statement: part,
        options: {},
        tags: [],
      });
    } else if (part.op === "NOTE" || kind === "initialization" || ++actions <= limitOf(maxCommands)) {
      for (const statement of ungrouped(part)) program.steps.push(toStep(statement, index++));
    } else program.capped = true;
  }

  if (program.capped) {
    const detail = `A turn may run ${maxCommands} actions, so the last ${actions - maxCommands} of this one were dropped.`;
    const cause = blame({ name: "maxCommands", source: rules.sources.maxCommands });
    program.steps.push({
      index: index++,
      fault: errorRow(problem(429, "too-many-commands", detail, { ...cause, recovery: "Send them again." })),
    });
  }
  if (reading.unparsedTail) {
    program.steps.push({
      index: index++,
      fault: errorRow(problem(400, "malformed-operation", reading.unparsedTail.reason)),
    });
  }
  return program;
}
