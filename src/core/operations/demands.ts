import type { Statement, Target } from "../../parser/index.ts";
import { admit, type Demand } from "../authority/policy.ts";
import { notice } from "../contracts/notice.ts";
import { fail, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import { accessTo } from "../functionality/toolset.ts";
import { type Locator, locate } from "../resources/schemes.ts";
import { streamScheme } from "../resources/streams.ts";
import { schemeOf } from "../streams/address.ts";
import { isCuration, type Plan, type Step } from "./step.ts";

export const demandOn = (
  { scheme: { connector }, address }: Locator,
  operation: Demand["operation"],
  access: Demand["access"],
): Demand => ({
  operation,
  access,
  ...(connector && accessTo(connector)),
  scheme: address.scheme,
});

export const isWorker = ({ address }: Locator): boolean => address.scheme === "worker" && address.bare === true;

/** A stream that no executor fills is a connection. */
function inputTo({ address }: Locator, { tools }: Context): Pick<Demand, "feeds" | "remote"> {
  const feeds = [...tools.executors.keys()].find((name) => schemeOf(name) === address.scheme);
  return feeds === undefined ? { remote: true } : { feeds };
}

/** What a statement needs. An address that leads nowhere needs nothing: its own error is the better answer. */
export function demandsOf(statement: Statement, context: Context): Demand[] {
  const on = (target: Target | null, operation: Demand["operation"], access: Demand["access"]): Demand[] => {
    const locator = target && locate(target, operation, context);
    if (!locator?.ok) return [];
    if (operation === "SEND" && locator.value.scheme === streamScheme)
      return [{ ...demandOn(locator.value, operation, access), ...inputTo(locator.value, context) }];
    return [demandOn(locator.value, operation, access === "mutate" && isWorker(locator.value) ? "control" : access)];
  };
  switch (statement.op) {
    case "FIND":
    case "READ":
    case "LOOK":
      return on(statement.target, statement.op === "FIND" ? "FIND" : "READ", "observe");
    case "EDIT":
    case "SEND":
    case "KILL":
      return isCuration(statement) ? [] : on(statement.target, statement.op, "mutate");
    case "COPY":
    case "MOVE": {
      const { op, source, destination } = statement;
      return [
        ...on(source.target, op, "observe"),
        ...on(destination.target, op, "mutate"),
        ...(op === "MOVE" ? on(source.target, op, "mutate") : []),
      ];
    }
    case "WORK":
    case "FORK": {
      const locator = statement.target && locate(statement.target, statement.op, context);
      const task = locator?.ok && !isWorker(locator.value) ? on(statement.target, statement.op, "observe") : [];
      return [{ operation: statement.op, access: "control", scheme: "worker" }, ...task];
    }
    case "BARE":
      return [{ operation: "BARE", access: "execute" }, ...on(statement.target, "BARE", "observe")];
    default:
      // An executor's demand names its tool, so it is made once the call has been checked.
      return [];
  }
}

/** The options that nothing will read. An executor or a connector judges its own. */
function strayOptions({ statement, options }: Step, context: Context): string[] {
  const locator =
    "target" in statement && statement.target ? locate(statement.target, statement.op, context) : undefined;
  const delegates = statement.op === "WORK" || statement.op === "FORK";
  if (statement.op === "EXEC" || (locator?.ok && locator.value.scheme.connector && !delegates)) return [];
  return Object.keys(options).filter((name) => !(delegates && name === "branch"));
}

/** Whether a step may go on to be planned. Every step of every program comes through here. */
export function screen(step: Step, context: Context): Result<void> {
  const [{ op }, { refusal }] = [step.statement, context.rules];
  if (refusal) return { ok: false, problem: refusal };
  const [stray] = ["SEND", "WORK", "FORK", "BARE"].includes(op) ? strayOptions(step, context) : [];
  return stray
    ? fail(400, "bad-options", `${op} has no option named ${stray}.`)
    : admit(context.authority, ...demandsOf(step.statement, context));
}

/** Admits a step again, with all that its plan has taken on. */
export function readmit(step: Step, { absorbs = [], command }: Plan, context: Context): Result<void> {
  const { refusal } = context.rules;
  if (refusal) return { ok: false, problem: refusal };
  const demands = [step, ...absorbs].flatMap(({ statement }) => demandsOf(statement, context));
  return admit(context.authority, ...demands, ...(command?.demand ? [command.demand] : []));
}

export function remarkOnOptions(step: Step, context: Context): void {
  const ignored = Object.keys(step.options).length > 0 ? strayOptions(step, context) : [];
  const message = `${step.statement.op} ignored these options: ${ignored.join(", ")}.`;
  if (ignored.length > 0) context.record({ type: "notice", notice: notice("warn", "options_ignored", message) });
}
