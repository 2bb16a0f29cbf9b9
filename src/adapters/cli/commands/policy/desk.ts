import { join } from "node:path";
import type { Engine, Operator, Policy, Settings, Signer } from "../../../../core/api.ts";
import { FencelineError, refusal } from "../../../../core/contracts/result.ts";
import { configFolder } from "../../../host/places.ts";
import { isYes } from "../../answers.ts";
import { userEnvironment } from "../../environment.ts";
import type { FlagValues } from "../../flags.ts";
import { type Invocation, withEngine } from "../../invocation.ts";
import { ask, canAsk, print, printJson, visible } from "../../terminal.ts";
import { unlockKey } from "./keys.ts";
import { textOf } from "./values.ts";

/** What a policy command works with. */
export interface Desk {
  policy: Policy;
  settings: Settings;
  /** The passphrase is asked for when the key is first needed, and only then. */
  signer(): Promise<Signer>;
  operator(): Promise<Operator>;
}

/** What a command has done, for a program and for a person. */
export interface Done {
  json: object;
  text: string;
}

export const keyPath = (flags: FlagValues): string =>
  textOf(flags, "key") ?? join(configFolder(userEnvironment()), "operator.key");

export async function deskAt(engine: Engine, flags: FlagValues): Promise<Desk> {
  const policy = await engine.policy();
  let unlocking: Promise<Signer> | undefined;
  const signer = (): Promise<Signer> => (unlocking ??= unlockKey(keyPath(flags)));
  return { policy, settings: engine.settings, signer, operator: async () => policy.operator(await signer()) };
}

/** With `--json`, a failure is on stdout too, as `{ problem }`. */
export const policyCommand =
  (work: (desk: Desk, invocation: Invocation) => Promise<Done>) =>
  async (invocation: Invocation): Promise<number> => {
    const { flags, ownFlags } = invocation;
    try {
      const { json, text } = await withEngine(invocation, async (engine) =>
        work(await deskAt(engine, ownFlags), invocation),
      );
      if (flags.json) printJson(json);
      else print(visible(text));
      return 0;
    } catch (error) {
      if (flags.json && error instanceof FencelineError) printJson({ problem: error.problem });
      throw error;
    }
  };

/** With no terminal, the passphrase is consent enough. */
export async function confirm(question: string, flags: FlagValues): Promise<void> {
  if (flags.yes || !canAsk()) return;
  const typed = await ask(`${question} y or n: `, new AbortController().signal);
  if (!isYes(typed?.trim() ?? ""))
    throw refusal(400, "declined", "You did not say yes, so what is in force is unchanged.");
}
