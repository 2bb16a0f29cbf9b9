import type { Result } from "../contracts/result.ts";
import type { Files } from "./files.ts";
import type { Formats } from "./formats.ts";
import type { Git } from "./git.ts";
import type { Models } from "./models.ts";
import type { Search } from "./search.ts";
import type { Shell } from "./shell.ts";
import type { Storage } from "./storage.ts";
import type { System } from "./system.ts";

/** A folder on the host, and what can be done in it. */
export interface Disk {
  /** Its real, absolute path. */
  path: string;
  files: Files;
  git?: Git;
  shell?: Shell;
}

/** Everything that the engine needs from the world. A runtime supplies it. */
export interface Ports {
  storage: Storage;
  system: System;
  formats: Formats;
  /** Without it, a model must be given as a provider object. */
  models?: Models;
  /** Absent where there is no disk. */
  openDisk?(root: string): Result<Disk>;
  /** `path` is set when the files are on a disk. */
  openSearch(files: Files, path?: string): Search;
}
