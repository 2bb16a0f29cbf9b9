import type { Result } from "../contracts/result.ts";
import type { Connector } from "./connector.ts";
import type { Executor } from "./executor.ts";
import type { Family } from "./family.ts";
import type { FederationPort } from "./federation.ts";
import type { Files } from "./files.ts";
import type { Formats } from "./formats.ts";
import type { Git } from "./git.ts";
import type { Models } from "./models.ts";
import type { Sandbox } from "./sandbox.ts";
import type { Search } from "./search.ts";
import type { Storage } from "./storage.ts";
import type { System } from "./system.ts";

/** A folder on the host, and what can be done in it. */
export interface Disk {
  /** Its real, absolute path. */
  path: string;
  /** Tells this folder from another that has had, or has elsewhere, the same path. */
  identity?: string;
  files: Files;
  git?: Git;
  /** The engine's own files and folders, relative to this one. They are never members. */
  hidden?: readonly string[];
}

/** What workers can use, before any definition of their own. */
export interface Kit {
  /** The engine's own: interpreters and the like. */
  executors: readonly Executor[];
  /** The host application's. */
  tools: readonly Executor[];
  connectors: readonly Connector[];
  families: readonly Family[];
}

/** Everything that the engine needs from the world. A runtime supplies it. */
export interface Ports {
  storage: Storage;
  system: System;
  formats: Formats;
  /** Without it, a model must be given as a provider object. */
  models?: Models;
  /** Without it, policy can use tables but no code. */
  sandbox?: Sandbox;
  /** Without it, the engine can have no peers. */
  federation?: FederationPort;
  /** Absent where there is no disk. */
  openDisk?(root: string): Result<Disk>;
  /** `path` is set when the files are on a disk. */
  openSearch(files: Files, path?: string): Search;
  /** `isExcluded` tells which root-relative paths must stay unseen. */
  openKit?(place: { files: Files; path?: string; isExcluded(path: string): boolean }): Kit;
  /** Lets go of whatever the kits hold. */
  close?(): Promise<void>;
}
