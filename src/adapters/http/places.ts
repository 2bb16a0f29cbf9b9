import { sha256 } from "hono/utils/crypto";
import type { Engine, Holding, Workspace, WorkspaceInfo, WorkspaceOptions } from "../../core/api.ts";
import { type FencelineError, refusal } from "../../core/contracts/result.ts";
import { limitOf } from "../../core/settings/settings.ts";
import { type Caller, ownerOf } from "./callers.ts";

/** Only a default workspace is named so, or one caller could take the name of another's. */
const DEFAULT_PREFIX = "default-";
/** The thread ids that can be a worker's name as they are. */
const PLAIN_THREAD = /^(?!(client|plurnk|commons)$)[A-Za-z0-9][\w-]{0,62}$/;

/** The workspace that a request is about, which need not exist yet. */
export interface Place {
  name: string;
  isDefault: boolean;
  /** The real folder that the request named, if any. */
  root?: string;
  known?: WorkspaceInfo & Holding;
}

type Marked = Pick<WorkspaceInfo, "root" | "labels">;

export const wasMadeByServer = ({ labels }: Marked): boolean => labels.createdBy === "server";

const digest = async (value: unknown, length: number): Promise<string> =>
  String(await sha256(JSON.stringify(value))).slice(0, length);

/** Both are real paths. A repository's own folder holds hooks, so it is never a place to work in. */
function isWithin(path: string, folder: string): boolean {
  const [inner = [], outer = []] = [path, folder].map((real) => real.split(/[\\/]/).filter(Boolean));
  return outer.every((name, index) => name === inner[index]) && !inner.slice(outer.length).some(isGitFolder);
}

const isGitFolder = (name: string): boolean => name.toLowerCase() === ".git";

const missing = (name: string): FencelineError =>
  refusal(404, "no-such-workspace", `There is no workspace named ${name}.`, "`workspace.list` gives yours.");

export function refuseReserved(name: string): void {
  if (name.startsWith(DEFAULT_PREFIX))
    throw refusal(400, "bad-name", `Names that start with ${DEFAULT_PREFIX} are the server's.`, "Choose another.");
}

/** The conversation that a thread id stands for. A new id starts a new one. */
export async function threadOf(workspace: Workspace, threadId: string): Promise<Workspace> {
  if (threadId === workspace.name) return workspace;
  const name = PLAIN_THREAD.test(threadId) ? threadId : `thread-${await digest(threadId, 32)}`;
  return workspace.conversation(name, { create: true });
}

/** Which workspaces and folders each caller can reach. */
export class Places {
  readonly #engine: Engine;
  readonly #root: string | undefined;
  readonly #allowed: string[];

  constructor(engine: Engine, root: string | undefined) {
    this.#engine = engine;
    this.#root = root === undefined ? undefined : engine.realRoot(root);
    this.#allowed = engine.settings.allowRoots.map((folder) => engine.realRoot(folder));
  }

  /** The server's own root does not admit the folders in it: rooted there, a workspace would slip its `exclude`. */
  #admits(caller: Caller, root: string): boolean {
    const isAllowed = root === this.#root || this.#allowed.some((folder) => isWithin(root, folder));
    if (!isAllowed || caller === "operator") return isAllowed;
    return (caller.roots ?? []).some((folder) => {
      const real = this.#realRoot(folder);
      return real !== undefined && isWithin(root, real);
    });
  }

  /** Undefined if there is no such folder. */
  #realRoot(path: string): string | undefined {
    try {
      return this.#engine.realRoot(path);
    } catch {
      return undefined;
    }
  }

  reaches(caller: Caller, { root, labels }: Marked): boolean {
    const isOwn = caller === "operator" || labels.owner === caller.owner;
    return isOwn && (root === undefined || this.#admits(caller, root));
  }

  async list(caller: Caller): Promise<WorkspaceInfo[]> {
    const all = await this.#engine.workspaces(caller === "operator" ? undefined : { owner: caller.owner });
    return all.filter((info) => this.reaches(caller, info));
  }

  /** The real path of a folder that the caller asks for, or else of its default one. */
  rootFor(caller: Caller, asked?: string): string | undefined {
    const home = caller === "operator" ? this.#root : caller.roots?.[0];
    const isRelative = asked !== undefined && !/^([A-Za-z]:)?[\\/]/.test(asked);
    const path = isRelative ? `${home ?? this.#allowed[0] ?? "."}/${asked}` : (asked ?? home);
    if (path === undefined) return undefined;
    const root = this.#realRoot(path);
    if (root !== undefined && this.#admits(caller, root)) return root;
    // One answer whether or not it exists, so that it tells nothing of the folders beyond the caller's.
    const recovery = "Name an existing folder under one of allowRoots (--allow-root).";
    throw refusal(403, "root-not-allowed", "That is not a folder that this caller may work in.", recovery);
  }

  /** Opens nothing and stores nothing. */
  async find(caller: Caller, asked: { workspace?: string; root?: string }): Promise<Place> {
    const isDefault = asked.workspace === undefined;
    const root = isDefault || asked.root !== undefined ? this.rootFor(caller, asked.root) : undefined;
    const name = asked.workspace ?? DEFAULT_PREFIX + (await digest([ownerOf(caller), root], 24));
    const known = await this.#engine.describe(name);
    if (known && !this.reaches(caller, known)) throw missing(name);
    return { name, isDefault, root, known };
  }

  /** A default workspace is made when first needed; a named one only with `create`. */
  async open(caller: Caller, { name, isDefault, root, known }: Place, create: boolean): Promise<Workspace> {
    if (known) return this.reopen(caller, name, { root });
    if (!isDefault && !create) throw missing(name);
    if (!isDefault) refuseReserved(name);
    return this.#open(caller, { name, root: root ?? this.rootFor(caller) });
  }

  reopen(caller: Caller, name: string, options?: Pick<WorkspaceOptions, "root" | "rebind">): Promise<Workspace> {
    return this.#open(caller, { ...options, name, existing: true });
  }

  /** A `root` of null makes one with no files. */
  async create(
    caller: Caller,
    { name, root, settings }: Pick<WorkspaceOptions, "name" | "settings"> & { root?: string | null },
  ): Promise<Workspace> {
    refuseReserved(name ?? "");
    const folder = root === null ? undefined : this.rootFor(caller, root);
    if (name !== undefined && (await this.#engine.describe(name)))
      throw refusal(409, "name-taken", `There is already a workspace named ${name}.`, "Choose another name.");
    return this.#open(caller, { name, root: folder, settings });
  }

  async #open(caller: Caller, options: WorkspaceOptions): Promise<Workspace> {
    const owner = ownerOf(caller);
    const labels = { createdBy: "server", ...(owner !== undefined && { owner }) };
    const workspace = await this.#engine.workspace({
      ...options,
      labels,
      maxOwned: limitOf(this.#engine.settings.maxTenantWorkspaces),
    });
    // Since it was looked up, another caller may have taken the name, or a link the place of the folder.
    if (!this.reaches(caller, workspace)) throw missing(workspace.name);
    return workspace;
  }
}
