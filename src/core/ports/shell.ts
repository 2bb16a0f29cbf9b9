import type { Result } from "../contracts/result.ts";

export interface Command {
  /** Shell source, or the root-relative path of a script with its standard input. */
  program: { source: string } | { script: string; input: string };
  /** Root-relative. */
  cwd: string;
  /** Names of the host's variables to pass on; a final `*` matches any ending. Provider keys never pass. */
  envAllow: readonly string[];
  env: Readonly<Record<string, string>>;
  killGraceMs: number;
  /** Called with whole characters, in order within a channel. */
  onOutput(channel: "stdout" | "stderr", text: string): void;
}

export interface Process {
  /** Resolves at the command's own exit, whatever its background children hold open. A signal N gives 128 + N. */
  exitCode: Promise<number>;
  /** Signals the whole process group, forces it after the grace period, and resolves once it is gone. */
  stop(): Promise<void>;
}

/** Runs commands under a root, with no terminal to wait on. */
export interface Shell {
  start(command: Command): Promise<Result<Process>>;
}
