import type { Target } from "../../parser/index.ts";
import { toAddress } from "../address/address.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { transformed } from "../decisions/transforms.ts";
import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import { previewed, textBody } from "../log/body.ts";
import { locate } from "../resources/schemes.ts";
import { shapeFanOut } from "./fanout.ts";
import { draftOf, failed, failing, type Later, type PlainStep, type Plan } from "./step.ts";

/** The target's whole text, a blank line, then the body. */
async function taskOf(
  { statement: { op, body } }: PlainStep,
  target: Target | null,
  context: Context,
): Promise<Result<string>> {
  const locator = target && locate(target, op, context);
  const resource = locator?.ok ? await locator.value.read() : locator;
  if (resource && !resource.ok) return resource;
  const task = [resource?.value.lines.text, body].filter((text) => text?.trim()).join("\n\n");
  return task
    ? ok(task)
    : fail(422, "empty-task", `This ${op} has nothing to ask.`, { recovery: "Give it a body, or a target to read." });
}

/** WORK starts a child with an empty log, and FORK one with a copy of the caller's. */
export async function delegate(step: PlainStep, context: Context): Promise<Plan> {
  const { op, target } = step.statement;
  const { branch } = step.options;
  const address = target && toAddress(target);
  const name = address?.scheme === "worker" && address.bare ? address.authority : undefined;
  if (branch !== undefined && typeof branch !== "string")
    return failing(step, fail(400, "bad-options", "The option branch is a name."));
  const written = await taskOf(step, name === undefined ? target : null, context);
  if (!written.ok) return failing(step, written);
  const shape = await shapeFanOut(op, context);
  if (!shape.ok) return failing(step, shape);
  const task = await transformed(
    written.value,
    { direction: "local", from: context.self.name, to: name ?? "" },
    context.decide,
  );
  if (!task.ok) return failing(step, task);
  return {
    act() {
      const child = context.team.spawn({ name, task: task.value, forks: op === "FORK", branch, shape: shape.value });
      if (!child.ok) return [failed(step, child.problem)];
      return [
        draftOf(step, {
          facts: { worker: `worker://${child.value}`, branch },
          ...previewed(step.statement.body ?? "", context.settings),
        }),
      ];
    },
  };
}

/** One isolated model call. Those that stand side by side run at once. */
export async function bare(first: PlainStep, context: Context, later: Later): Promise<Plan> {
  const rest = later();
  const end = rest.findIndex(
    ({ statement, index }, place) => statement.op !== "BARE" || index !== first.index + place + 1,
  );
  const absorbs = rest.slice(0, end < 0 ? undefined : end) as PlainStep[];
  // Reading a task may need a decision, and those are put one at a time.
  const tasks: [PlainStep, Result<string>][] = [];
  for (const step of [first, ...absorbs]) tasks.push([step, await taskOf(step, step.statement.target, context)]);
  const ask = async ([step, task]: (typeof tasks)[number]): Promise<Draft> => {
    const answer = task.ok ? await context.askModel(task.value, step.index) : task;
    return answer.ok ? draftOf(step, { body: textBody(answer.value) }) : failed(step, answer.problem);
  };
  return context.signal.aborted ? {} : { rows: await Promise.all(tasks.map(ask)), absorbs };
}
