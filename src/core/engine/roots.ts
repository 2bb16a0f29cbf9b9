import type { Root } from "../checkout/checkout.ts";
import { Repository } from "../checkout/repository.ts";
import { RootRecords } from "../checkout/root.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { streamNames } from "../journal/stream.ts";
import type { Files } from "../ports/files.ts";
import type { Disk, Ports } from "../ports/host.ts";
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

/** The roots that an engine has open. Workspaces on one root share its git answers and its search index. */
export class Roots {
  readonly #ports: Ports;
  readonly #settings: Settings;
  readonly #open = new Map<string | Files, Root>();

  constructor(ports: Ports, settings: Settings) {
    this.#ports = ports;
    this.#settings = settings;
  }

  onDisk(path: string): Result<Root> {
    const disk =
      this.#ports.openDisk?.(path) ??
      fail(501, "no-disk", "This runtime has no disk.", { recovery: "Give the workspace `files` instead of `root`." });
    return disk.ok ? ok(this.#root(disk.value.path, disk.value, disk.value.path)) : disk;
  }

  /** Files with no disk have no path to be known by, so their records go under the workspace's name. */
  of(files: Files, workspace: string): Root {
    return this.#root(files, { files }, `workspace:${workspace}`);
  }

  /** For a workspace with no files, whose entries and log can still be searched. */
  get searchAlone(): Search {
    return this.of(NO_FILES, "").search;
  }

  #root(key: string | Files, { path, files, git, shell }: Omit<Disk, "path"> & { path?: string }, name: string): Root {
    const { storage, system } = this.#ports;
    const root = this.#open.get(key) ?? {
      path,
      files,
      shell,
      search: this.#ports.openSearch(files, path),
      records: new RootRecords(streamNames.root(name), storage, system),
      repository: git && this.#settings.git ? new Repository(git, this.#settings.repositoryWide) : undefined,
    };
    this.#open.set(key, root);
    return root;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ search }) => search.close()));
  }
}
