import { fail } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import { curate } from "./curate.ts";
import { edit } from "./edit.ts";
import { execute } from "./execute.ts";
import { find } from "./find.ts";
import { kill } from "./kill.ts";
import { bare, note, send } from "./messages.ts";
import { read } from "./read.ts";
import { failing, type Later, type Plan, type Step } from "./step.ts";
import { transfer } from "./transfer.ts";

/** Decides what a step will do. */
export function planStep(step: Step, context: Context, later: Later): Plan | Promise<Plan> {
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
    case "BARE":
      return bare(as(statement), context, later);
    case "EXEC":
      return execute(as(statement), context);
    default:
      return failing(step, fail(501, "unsupported-operation", `This engine does not run ${statement.op}.`));
  }
}
