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
  status !== 204 &&
  (!origin || origin === "client") &&
  display === undefined &&
  !QUIET.has(op) &&
  (op !== "KILL" || operands !== undefined);

function changesSharedEntries({ op, operands = [] }: Row): boolean {
  const written = op === "COPY" ? operands.slice(1) : ["EDIT", "MOVE", "KILL"].includes(op) ? operands : [];
  return written.some((operand) => operand.startsWith("worker:///"));
}

/** An address of a worker's own, such as `worker://~/a.md` or `sh:///1/2/3`, as another has to write it. */
const asOthersNameIt = (address: string, { name }: Worker): string =>
  address.replace(address.startsWith("worker:") ? /(?<=^worker:\/\/)~/ : /(?<=^[^/]+:\/\/)~?(?=\/\d)/, name);

const from = ({ name }: Worker, facts?: Draft["facts"]): Pick<Draft, "origin" | "facts"> => ({
  origin: "worker",
  facts: { source: `worker://${name}`, ...facts },
});

/** Passes on the changes to shared entries that it has not had, so one that was idle or not loaded misses none. */
export function hearOfShared(worker: Worker): void {
  const { name, state, session } = worker;
  const { announcements } = session.state;
  if (state.heard === announcements.length || !state.loop?.terms.route) return;
  // A new worker's first turn lists the entries as they are.
  const unheard = state.log.items.length > 0 ? announcements.slice(state.heard) : [];
  for (const { by, draft } of unheard) if (by !== name) worker.record({ type: "arrived", draft });
  worker.record({ type: "heard", changes: announcements.length });
}

/** Others learn of it in their next turn, as a folded row. It wakes nobody. */
function tellOfAction(worker: Worker, row: Row): void {
  const { name, session, supervisor } = worker;
  const { op, status, pattern, body, preview, facts: { stream, worker: child } = {} } = row;
  const operands = row.operands?.map((operand) => asOthersNameIt(operand, worker));
  const facts = { stream: stream && asOthersNameIt(String(stream), worker), worker: child };
  const draft: Draft = { op, status, operands, pattern, body, preview, ...from(worker, facts), display: "folded" };
  if (changesSharedEntries(row)) {
    session.record({ type: "announced", by: name, draft });
    for (const other of session.loaded.values()) hearOfShared(other);
  }
  // What is sent to the supervisor itself arrives as a prompt.
  else if (op !== "SEND" || operands?.[0] !== `worker://${supervisor?.name}`)
    supervisor?.record({ type: "arrived", draft });
}

function tellOfEnding(worker: Worker, { status, problem, content = "", branch }: Ending): void {
  const { supervisor } = worker;
  const draft: Draft = {
    op: "SEND",
    status,
    problem,
    body: textBody(content),
    ...from(worker, { branch: branch?.name, tip: branch?.tip }),
    display: problem ? "folded" : undefined,
  };
  // A parent that stopped its child knows how that ended.
  supervisor?.record({ type: "arrived", draft, wakes: problem?.by !== supervisor.name });
  supervisor?.wake();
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
      session.oversight.noteRefusal(name, fact.ending.problem);
      tellOfEnding(worker, fact.ending);
      session.branches.onEnded(worker, fact.ending);
      break;
    case "response":
      for (let above = worker.supervisor; above; above = above.supervisor)
        above.record({ type: "delegated", accounting: fact.accounting });
      break;
    case "loop.parked":
      session.oversight.noteRefusal(name, fact.reason);
      break;
    case "row":
      session.oversight.noteRefusal(name, fact.row.origin === "worker" ? undefined : fact.row.problem);
      if (isAction(fact.row)) tellOfAction(worker, fact.row);
      break;
    case "defined":
    case "forgotten":
      if (fact.family === MEMBERS) shareMembers(worker);
      break;
  }
}
