import type { PlainStatement, SendStatement } from "../../parser/index.ts";
import type { Context } from "../effects/context.ts";
import { locate } from "../resources/schemes.ts";
import { curate } from "./curate.ts";
import { bare, delegate } from "./delegate.ts";
import { edit } from "./edit.ts";
import { execute } from "./execute.ts";
import { find } from "./find.ts";
import { kill } from "./kill.ts";
import { note, send } from "./messages.ts";
import { read } from "./read.ts";
import { planRemote } from "./remote.ts";
import type { Later, Plan, Step } from "./step.ts";
import { transfer } from "./transfer.ts";

const REACHES_OUT = new Set(["FIND", "READ", "LOOK", "EDIT", "SEND", "KILL"]);

/** Decides what a step will do. */
export async function planStep(step: Step, context: Context, later: Later): Promise<Plan> {
  const reaching = step as Step<PlainStatement | SendStatement>;
  const { op, target } = reaching.statement;
  const locator = REACHES_OUT.has(op) && target?.kind === "url" ? locate(target, op, context) : undefined;
  const connector = locator?.ok ? locator.value.scheme.connector : undefined;
  const remote = connector && locator?.ok ? await planRemote(connector, locator.value, reaching, context) : undefined;
  return remote ?? planLocal(step, context, later);
}

function planLocal(step: Step, context: Context, later: Later): Plan | Promise<Plan> {
  const { statement } = step;
  const as = <S extends Step["statement"]>(_: S): Step<S> => step as Step<S>;
  switch (statement.op) {
    case "NOTE":
      return note(as(statement));
    case "FIND":
      return find(as(statement), context);
    case "READ":
    case "LOOK":
      return read(as(statement), context);
    case "EDIT":
      return edit(as(statement), context, later);
    case "COPY":
    case "MOVE":
      return transfer(as(statement), context);
    case "KILL":
      return kill(as(statement), context, later);
    case "OPEN":
    case "FOLD":
      return curate(as(statement), context);
    case "SEND":
      return send(as(statement), context);
    case "WORK":
    case "FORK":
      return delegate(as(statement), context);
    case "BARE":
      return bare(as(statement), context, later);
    case "EXEC":
      return execute(as(statement), context);
    case "WAIT":
      throw new Error("WAIT is for the completion gate.");
  }
}
