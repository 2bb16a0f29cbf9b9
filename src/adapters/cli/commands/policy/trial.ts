import type { Engine } from "../../../../core/api.ts";
import { rankOf } from "../../../../core/contracts/impact.ts";
import { unwrap } from "../../../../core/contracts/result.ts";
import { refuse } from "../../../../core/decisions/refusals.ts";
import { findCommand, flagsOf } from "../../command.ts";
import { type Flags, misuse } from "../../flags.ts";
import type { CreateEngine, Invocation } from "../../invocation.ts";
import { dispatch } from "../../main.ts";
import { PROGRAM } from "../../program.ts";
import { canDraw, say, visible } from "../../terminal.ts";
import { confirm, deskAt } from "./desk.ts";
import { planOf } from "./packages.ts";
import { planText } from "./plan-text.ts";
import { spanOf, textOf } from "./values.ts";

const CLASS = "experimental";

/** The command's arguments, with the flags that were given before the `--` put ahead of its own. */
function passedOn(args: string[], { db, set = [], json }: Flags): string[] {
  const { command, rest } = findCommand(PROGRAM, args);
  const isUnknown = command === PROGRAM && rest[0]?.startsWith("-") === false;
  if (isUnknown) return args;
  return [
    ...args.slice(0, args.length - rest.length),
    ...(db ? [`--db=${db}`] : []),
    ...set.map((assignment) => `--set=${assignment}`),
    ...(json && flagsOf(command).json ? ["--json"] : []),
    ...rest,
  ];
}

/** A trial holds only in the engine that started it, so it is started in the one that the other command opens. */
export async function trial({
  flags,
  ownFlags,
  words: [subject = "", ...args],
  createEngine,
}: Invocation): Promise<number> {
  const forMs = spanOf(ownFlags, "for");
  if (args.length === 0 && !canDraw())
    throw misuse("A trial needs a command to run, or a terminal.", 'Add one, as in: -- run "what to do".');

  async function start(engine: Engine): Promise<void> {
    const desk = await deskAt(engine, ownFlags);
    const plan = await planOf(subject, { ...ownFlags, class: CLASS }, desk);
    say(visible(planText(plan)));
    if (plan.processes.length > 0) await confirm("Try it, with its processes?", ownFlags);
    await (await desk.operator()).try(plan, { forMs, reason: textOf(ownFlags, "reason") });
    say(`Trying ${plan["package/name"]} in this command alone, for at most ${textOf(ownFlags, "for") ?? "15m"}.\n`);
  }

  const underTrial: CreateEngine = async (options) => {
    const impact = options.settings?.impact ?? CLASS;
    if (rankOf(impact) > rankOf(CLASS)) {
      const recovery = `If that is not so of this checkout, add --set impact=${CLASS}.`;
      const detail = `Your impact setting is ${impact}, and a trial does not apply to such work.`;
      unwrap(refuse("activation/session-not-eligible", detail, { boundary: "package-activation", recovery }));
    }
    const engine = await createEngine({ ...options, settings: { ...options.settings, impact } });
    await start(engine).catch(async (error) => {
      await engine.close();
      throw error;
    });
    return engine;
  };
  return dispatch(passedOn(args, flags), underTrial);
}
