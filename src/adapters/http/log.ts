import { FencelineError } from "../../core/contracts/result.ts";

/** One line of the server's log. No field holds a prompt, a file's text or a secret. */
export type LogEntry = { time: string; level: "info" | "warn" | "error"; event: string } & Record<string, unknown>;

export type Log = (level: LogEntry["level"], event: string, fields?: Record<string, unknown>) => void;

export const logTo =
  (write: ((entry: LogEntry) => void) | undefined): Log =>
  (level, event, fields) =>
    write?.({ time: new Date().toISOString(), level, event, ...fields });

/** A failure's kind and where it arose. Its message is left out, since that can quote a prompt. */
export function faultOf(error: unknown): Record<string, unknown> {
  if (error instanceof FencelineError) return { problem: error.problem.type };
  const { name, message, stack = "" } = error instanceof Error ? error : new Error();
  return { error: name, stack: stack.replace(message, "").match(/(?<=^\s+at ).*/gm) ?? [] };
}
