import { type Context, createContext, Script } from "node:vm";

/** Runs synchronous work and says whether it finished within `ms`. */
export type Timed = (ms: number, work: () => void) => boolean;

const LONGEST_MS = 2 ** 31 - 1;

let sandbox: { context: Context; script: Script } | undefined;

/** A script's timeout is the only thing that interrupts synchronous code, a regular expression included. */
export const timed: Timed = (ms, work) => {
  sandbox ??= { context: createContext({}), script: new Script("work()") };
  const { context, script } = sandbox;
  context.work = work;
  try {
    script.runInContext(context, { timeout: Math.min(Math.max(1, Math.ceil(ms)), LONGEST_MS) });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  } finally {
    context.work = undefined;
  }
};
