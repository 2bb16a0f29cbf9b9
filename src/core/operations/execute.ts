import type { ExecStatement, Scope, Target } from "../../parser/index.ts";
import { toAddress } from "../address/address.ts";
import { compactBinding } from "../authority/entries.ts";
import { admit } from "../authority/policy.ts";
import { type Failure, fail, messageOf, ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import { executionOf, mayUse } from "../functionality/toolset.ts";
import { previewed } from "../log/body.ts";
import type { CallTarget } from "../ports/executor.ts";
import { locate } from "../resources/schemes.ts";
import { formatScope } from "../text/scope.ts";
import { demandOn } from "./demands.ts";
import { draftOf, failing, type Plan, type Step } from "./step.ts";

function timingOf(scope: Scope | null): Result<{ timeout?: number; poll?: number }> {
  const [timeout, poll, ...rest] = (scope?.marks ?? []).map(Number);
  const isMinutes = (value = 0): boolean => value >= 0 || value === -1;
  if (!scope || (rest.length === 0 && isMinutes(timeout) && isMinutes(poll))) return ok({ timeout, poll });
  return fail(400, "bad-timing", `${formatScope(scope)} is not a time limit.`, {
    recovery: "Write <5> or <5,1>: the limit and the poll, in minutes.",
  });
}

function callTarget(target: Target, context: Context): CallTarget {
  const { scheme, path } = toAddress(target);
  return {
    raw: target.raw,
    path: scheme === "file" ? path : undefined,
    async read() {
      const locator = locate(target, "EXEC", context);
      if (!locator.ok) return locator;
      const admitted = admit(context.authority, demandOn(locator.value, "EXEC", "observe"));
      const resource = admitted.ok ? await locator.value.read() : admitted;
      return resource.ok ? ok(resource.value.lines.text) : resource;
    },
  };
}

const absent = (name: string): Failure =>
  name === "sh"
    ? fail(501, "no-executor", "There is no shell here, so no command can be run, git included.", {
        recovery: "Use FIND, READ and EDIT, and say what is left to run.",
      })
    : fail(501, "no-executor", `${name} is not available in this workspace.`);

/** Plans a run of an executor. Its output comes back in a later packet. */
export async function execute(step: Step<ExecStatement>, context: Context): Promise<Plan> {
  const { executor: name, target, scope, body, aside } = step.statement;
  const { settings, authority } = context;
  const executor = context.tools.executors.get(name);
  if (!executor) return failing(step, absent(name));
  const timing = timingOf(scope);
  if (!timing.ok) return failing(step, timing);
  const { background = false, ...options } = step.options;
  if (typeof background !== "boolean")
    return failing(step, fail(400, "bad-options", "The option background is true or false."));

  // An executor that is denied outright must not get to describe itself through its errors.
  const outright = mayUse(authority, executor)
    ? undefined
    : admit(authority, executionOf(executor, executor.tools && target?.raw));
  if (outright && !outright.ok) return failing(step, outright);
  const prepared = await executor
    .prepare({ target: target ? callTarget(target, context) : undefined, body: body ?? "", options })
    .catch((error) => fail(500, "executor-fault", `${name} failed: ${messageOf(error)}`));
  if (!prepared.ok) return failing(step, prepared);
  const { effect, tool, command, cwd, env } = prepared.value;
  const demand = executionOf(executor, tool);
  const admitted = admit(authority, demand);
  if (!admitted.ok) return failing(step, admitted);

  const draft = draftOf(step, previewed(body ?? "", settings));
  const proposal = {
    op: name,
    targets: draft.operands ?? [],
    command,
    cwd: cwd || undefined,
    env,
    aside: aside || undefined,
  };
  const entry = compactBinding(
    "executor",
    name,
    context.tools.implementations.get(name) ?? "mcp-server",
    context.system,
  );
  return {
    command: {
      start: { executor: name, ...timing.value, effect, entry },
      draft,
      proposal: effect === "host" || settings.effectPolicy.includes(effect) ? proposal : undefined,
      demand,
      launcher: prepared.value,
      manner: executor.traits?.includes("interaction") ? "open" : background ? "background" : "foreground",
    },
  };
}
