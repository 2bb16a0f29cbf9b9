import type { Files } from "../../core/ports/files.ts";
import type { Environment } from "../system/programs.ts";

export interface SandboxOptions {
  /** The checkout, as an absolute path with no links in it. */
  root: string;
  /** The host's variables. */
  env: Environment;
  sandbox: "auto" | "workspace" | "off";
  /** What `workspace` may reach: `example.com`, `*.example.com`, `127.0.0.1:3000`. */
  sandboxHosts: readonly string[];
  /** The engine's own folders and database files, as absolute paths. They need not exist. */
  protectedPaths: readonly string[];
}

export interface ExecutorOptions extends SandboxOptions {
  files: Files;
  /** Names of the host's variables that commands get; a final `*` matches any ending. */
  envAllow: readonly string[];
  /** Names of those that they never get, whatever is allowed. */
  secrets: Iterable<string>;
  killGraceMs: number;
  /** The built form of calculators/worker.ts. */
  workerUrl: URL;
}
