import process from "node:process";
import type { Engine, LastWorkspace, Provider, Signer, Workspace } from "../../core/api.ts";
import { FencelineError, problem } from "../../core/contracts/result.ts";
import type { EngineOptions } from "../host/index.ts";
import { nodeKeyFile } from "../host/places.ts";
import type { Environment } from "../system/programs.ts";
import { configure } from "./config.ts";
import { userEnvironment } from "./environment.ts";
import type { Flags, FlagValues } from "./flags.ts";
import { paint, say, visible } from "./terminal.ts";

export type CreateEngine = (options: EngineOptions) => Promise<Engine>;

/** One use of the command line. */
export interface Invocation {
  flags: Flags;
  /** The values of the flags that the command defines for itself. */
  ownFlags: FlagValues;
  words: string[];
  createEngine: CreateEngine;
}

/** The user's node key, in a folder that the sandbox hides from commands. It is read, or made, on first need. */
export const nodeKeyOf = (env: Environment) => async (): Promise<Signer> =>
  (await import("../federation/key-file.ts")).nodeKeyAt(nodeKeyFile(env));

/** Opens the engine for `work`, and closes it afterwards or when the process is told to end. */
export async function withEngine<T>(
  { flags, createEngine }: Invocation,
  work: (engine: Engine) => Promise<T>,
  model?: Provider,
): Promise<T> {
  const env = userEnvironment();
  const { settings, db } = configure(flags, env);
  const engine = await createEngine({ storage: db, settings, env, model, nodeKey: nodeKeyOf(env) });
  // Closing stops commands, which would outlive a process that simply died, and leaves the loop to be resumed.
  const signals = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };
  const onSignal = (signal: keyof typeof signals): void => {
    if (signal === "SIGINT" && process.listenerCount(signal) > 1) return;
    void engine.close().finally(() => process.exit(signals[signal]));
  };
  const handlers = Object.keys(signals).map(
    (signal) => [signal, () => onSignal(signal as keyof typeof signals)] as const,
  );
  for (const [signal, handler] of handlers) process.on(signal, handler);
  try {
    return await work(engine);
  } finally {
    await engine.close();
    for (const [signal, handler] of handlers) process.off(signal, handler);
  }
}

const NONE: Record<LastWorkspace, string> = {
  any: "no workspace",
  work: "no workspace that has done any work",
  conversation: "no conversation to continue",
  unfinished: "no unfinished loop",
};

/** The workspace that `--workspace` names, or else the root's last, which is announced. */
export async function earlierWorkspace(
  engine: Engine,
  flags: Flags,
  having: LastWorkspace,
  evenIfHeld = true,
): Promise<Workspace> {
  if (flags.workspace) {
    const named = await engine.workspace({
      name: flags.workspace,
      root: flags.root,
      existing: true,
      rebind: flags.rebind,
    });
    if (named.root && named.root !== engine.realRoot(flags.root ?? ".")) say(paint("dim", visible(`in ${named.root}`)));
    return named;
  }
  const last = await engine.lastWorkspace(flags.root ?? ".", having, { evenIfHeld });
  if (!last) {
    const recovery = `Check --root and --db${evenIfHeld ? "" : "; a workspace that another process is using does not count"}.`;
    throw new FencelineError(problem(404, "no-workspace", `This root has ${NONE[having]}.`, { recovery }));
  }
  say(paint("dim", `workspace ${last.name}`));
  return last;
}

/** A new workspace, unless the flags ask for an earlier one. Either is on this root, since it is about to be worked on. */
export async function workspaceFor(engine: Engine, flags: Flags, having: LastWorkspace): Promise<Workspace> {
  const { root = ".", workspace: name, rebind, exclude } = flags;
  if (flags.continue) return earlierWorkspace(engine, { ...flags, root }, having, false);
  const isNew = !name || !(await engine.describe(name));
  // What is hidden at the start stays hidden when the work is resumed or continued.
  return engine.workspace({ root, name, rebind, settings: isNew ? { exclude } : undefined });
}
