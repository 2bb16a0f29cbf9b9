import * as v from "valibot";
import { MEMBERS, MemberRule } from "../functionality/members.ts";
import type { Ending, WorkerFact } from "../journal/facts.ts";
import type { Draft, Row } from "../journal/rows.ts";
import { textBody } from "../log/body.ts";
import type { Worker } from "./worker.ts";

const QUIET = new Set(["NOTE", "FIND", "READ", "OPEN", "FOLD", "WAIT", "BARE", "ops", "attempt", "error"]);

/** A write, a command, a message or a spawn that went through. */
const isAction = ({ op, status, origin, display, operands }: Row): boolean =>
  status < 300 &&
  (!origin || origin === "client") &&
  display === undefined &&
  !QUIET.has(op) &&
  (op !== "KILL" || operands !== undefined);

function changesSharedEntries({ op, operands = [] }: Row): boolean {
  const written = op === "COPY" ? operands.slice(1) : ["EDIT", "MOVE", "KILL"].includes(op) ? operands : [];
  return written.some((operand) => operand.startsWith("worker:///"));
}

const from = ({ name }: Worker): Pick<Draft, "origin" | "facts"> => ({
  origin: "worker",
  facts: { source: `worker://${name}` },
});

/** Others learn of it in their next turn, as a folded row. It wakes nobody. */
function tellOfAction(worker: Worker, row: Row): void {
  const { op, status, operands, pattern, body, preview } = row;
  const others = changesSharedEntries(row)
    ? [...worker.session.loaded.values()].filter((other) => other !== worker && other.state.loop?.terms.route)
    : [];
  const draft: Draft = { op, status, operands, pattern, body, preview, ...from(worker), display: "folded" };
  for (const witness of new Set([...others, ...(worker.parent ? [worker.parent] : [])]))
    witness.record({ type: "arrived", draft });
}

function tellOfEnding(worker: Worker, { status, problem, content = "" }: Ending): void {
  const draft: Draft = {
    op: "SEND",
    status,
    problem,
    body: textBody(content),
    ...from(worker),
    display: problem ? "folded" : undefined,
  };
  // A parent that stopped its child knows how that ended.
  worker.parent?.record({ type: "arrived", draft, wakes: problem?.by !== worker.parent.name });
  worker.parent?.wake();
}

export function shareMembers({ name, state, session }: Worker): void {
  const rules = [...state.definitions.values()].flatMap(({ family, enabled, definition, author }) =>
    family === MEMBERS && enabled && v.is(MemberRule, definition)
      ? [{ glob: definition.glob, byModel: author === "model" }]
      : [],
  );
  if (rules.length > 0 || session.state.members.has(name)) session.record({ type: "members", worker: name, rules });
}

/** Records what a worker's fact means for the others, in the same commit, so that no crash can part the two. */
export function relay(worker: Worker, fact: WorkerFact): void {
  const { name, session } = worker;
  switch (fact.type) {
    case "loop.queued":
      session.record({ type: "live", name, live: true, at: fact.at });
      break;
    case "loop.ended":
      session.record({ type: "live", name, live: false, at: fact.at });
      tellOfEnding(worker, fact.ending);
      break;
    case "response":
      if (worker.parent) worker.top.record({ type: "delegated", accounting: fact.accounting });
      break;
    case "row":
      if (isAction(fact.row)) tellOfAction(worker, fact.row);
      break;
    case "defined":
    case "forgotten":
      if (fact.family === MEMBERS) shareMembers(worker);
      break;
  }
}
