import * as v from "valibot";
import type { ExecStatement, Scope } from "../../parser/index.ts";
import { isOutside, normalisePath, toAddress } from "../address/address.ts";
import type { Root } from "../checkout/checkout.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import type { Context } from "../effects/context.ts";
import { previewed } from "../log/body.ts";
import type { Command } from "../ports/shell.ts";
import { formatScope } from "../text/scope.ts";
import { draftOf, failing, type Plan, type Step } from "./step.ts";

const Options = v.strictObject({
  cwd: v.optional(v.string()),
  env: v.optional(v.record(v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/)), v.string())),
  background: v.optional(v.boolean(), false),
});

function timingOf(scope: Scope | null): Result<{ timeout?: number; poll?: number }> {
  const [timeout, poll, ...rest] = (scope?.marks ?? []).map(Number);
  const isMinutes = (value = 0): boolean => value >= 0 || value === -1;
  if (!scope || (rest.length === 0 && isMinutes(timeout) && isMinutes(poll))) return ok({ timeout, poll });
  return fail(400, "bad-timing", `${formatScope(scope)} is not a time limit.`, {
    recovery: "Write <5> or <5,1>: the limit and the poll, in minutes.",
  });
}

/** A folder as the target is where to run; a file is the script, and the body its input. */
async function programOf(
  { target, body }: ExecStatement,
  cwd: string,
  { files }: Root,
): Promise<Result<Pick<Command, "program" | "cwd">>> {
  const recovery = "Put the command in the body. A target is a script to run or a folder to run in.";
  const address = target && toAddress(target);
  const place = address?.scheme === "file" ? await files.locate(address.path) : undefined;
  const kind = place?.ok && !isOutside(place.value.realPath) ? place.value.kind : undefined;
  if (address && kind !== "file" && kind !== "folder")
    return fail(400, "target-not-found", `${target?.raw} is not a file or folder of the project.`, { recovery });
  if (address && kind === "file") return ok({ program: { script: address.path, input: body ?? "" }, cwd });
  if (!body?.trim()) return fail(400, "empty-command", "There is no command to run.", { recovery });
  return ok({ program: { source: body }, cwd: address?.path ?? cwd });
}

/** Plans a shell command. Its output comes back in a later packet. */
export async function execute(step: Step<ExecStatement>, context: Context): Promise<Plan> {
  const { statement } = step;
  const { settings, checkout } = context;
  const shell = checkout?.root.shell;
  if (!shell) return failing(step, fail(501, "no-shell", "This workspace has no shell to run commands in."));

  const options = v.safeParse(Options, step.options);
  if (!options.success) {
    const detail = `The option ${v.getDotPath(options.issues[0])} is not one that sh takes, or has the wrong type.`;
    return failing(
      step,
      fail(400, "bad-options", detail, {
        recovery: 'It takes [{"cwd":"dir","env":{"NAME":"value"},"background":true}].',
      }),
    );
  }
  const { env, background } = options.output;
  const timing = timingOf(statement.scope);
  if (!timing.ok) return failing(step, timing);
  const planned = await programOf(statement, normalisePath(options.output.cwd ?? ""), checkout.root);
  if (!planned.ok) return failing(step, planned);
  const { program, cwd } = planned.value;
  const folder = await checkout.root.files.locate(cwd);
  if (!folder.ok || folder.value.kind !== "folder")
    return failing(step, fail(400, "target-not-found", `${cwd} is not a folder to run in.`));

  const draft = draftOf(step, previewed(statement.body ?? "", settings));
  const command =
    "source" in program
      ? program.source
      : `sh ${program.script}${program.input && `\n# standard input:\n${program.input}`}`;
  const { envAllow, killGraceMs } = settings;
  return {
    command: {
      ...timing.value,
      executor: statement.executor,
      draft,
      background,
      proposal: {
        op: draft.op,
        targets: draft.operands ?? [],
        command,
        cwd: cwd || undefined,
        env,
        aside: statement.aside || undefined,
      },
      launcher: {
        channels: ["stdout", "stderr"],
        launch: (onOutput) => shell.start({ program, cwd, env: env ?? {}, envAllow, killGraceMs, onOutput }),
      },
    },
  };
}
