import type { Root } from "../checkout/checkout.ts";
import { exclusionTest } from "../checkout/exclusions.ts";
import { Repository } from "../checkout/repository.ts";
import { RootRecords } from "../checkout/root.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import type { PatientStorage } from "../journal/patience.ts";
import { streamNames } from "../journal/stream.ts";
import type { Files } from "../ports/files.ts";
import type { Disk, Kit, Ports } from "../ports/host.ts";
import type { Search } from "../ports/search.ts";
import type { Settings } from "../settings/settings.ts";

const absent = async (): Promise<Result<never>> => fail(404, "not-found", "This workspace has no files.");
const NO_FILES: Files = {
  locate: absent,
  read: absent,
  write: absent,
  walk: absent,
  sizes: async (paths) => paths.map(() => undefined),
};
const NO_KIT: Kit = { executors: [], tools: [], connectors: [], families: [] };

/** The roots that an engine has open. Workspaces on one root share its git answers, its search index and its tools. */
export class Roots {
  readonly #ports: Ports;
  readonly #settings: Settings;
  readonly #storage: PatientStorage;
  /** A root lasts while some workspace in memory has it. */
  readonly #open = new Map<string | Files, { root: WeakRef<Root>; search: Search }>();
  #closing: Promise<unknown> = Promise.resolve();

  constructor(ports: Ports, settings: Settings, storage: PatientStorage) {
    this.#storage = storage;
    this.#ports = ports;
    this.#settings = settings;
  }

  /** Keeps nothing open. */
  disk(path: string): Result<Disk> {
    return (
      this.#ports.openDisk?.(path) ??
      fail(501, "no-disk", "This runtime has no disk.", { recovery: "Give the workspace `files` instead of `root`." })
    );
  }

  onDisk(path: string): Result<Root> {
    const disk = this.disk(path);
    if (!disk.ok) return disk;
    const identity = this.#settings.checkoutId ?? disk.value.identity;
    return ok(this.#root(`${disk.value.path}#${identity}`, { ...disk.value, identity }));
  }

  /** With no path to be known by, a root's records go under its workspace's id. */
  offDisk(workspace: string, files = NO_FILES): Root {
    return { ...this.#root(files, { files }), records: this.#records(`workspace:${workspace}`) };
  }

  /** What a workspace on a disk would have, if there is one. It can be listed, and reaches no file. */
  sampleKit(): Kit {
    const disk = this.disk(".");
    const path = disk.ok ? disk.value.path : undefined;
    return this.#ports.openKit?.({ files: NO_FILES, path, isExcluded: () => true }) ?? NO_KIT;
  }

  #records(name: string): RootRecords {
    return new RootRecords(streamNames.root(name), this.#storage, this.#ports.system);
  }

  #root(key: string | Files, { path, identity, files, git, hidden }: Omit<Disk, "path"> & { path?: string }): Root {
    const known = this.#open.get(key)?.root.deref();
    if (known) return known;
    this.#forgetUnused();

    const { secretGlobs, exclude, repositoryWide } = this.#settings;
    const isExcluded = (file: string): boolean => [secretGlobs, exclude].some((globs) => exclusionTest(globs)(file));
    const root = {
      path,
      identity,
      files,
      hidden,
      search: this.#ports.openSearch(files, path),
      kit: this.#ports.openKit?.({ files, path, isExcluded }) ?? NO_KIT,
      records: this.#records(typeof key === "string" ? key : ""),
      repository: git && new Repository(git, repositoryWide),
    };
    this.#open.set(key, { root: new WeakRef(root), search: root.search });
    // A workspace may have only a copy with some part replaced, and this makes the copy keep its original.
    return Object.assign(root, { original: root });
  }

  #forgetUnused(): void {
    for (const [key, { root, search }] of this.#open) {
      if (root.deref()) continue;
      this.#open.delete(key);
      this.#closing = Promise.allSettled([this.#closing, search.close()]).then(() => undefined);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#closing, ...[...this.#open.values()].map(({ search }) => search.close())]);
  }
}
