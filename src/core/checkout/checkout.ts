import { isOutside } from "../address/address.ts";
import { contains, withPath } from "../address/globs.ts";
import { type Clock, filtered, paced } from "../contracts/pace.ts";
import { done, fail, isKind, ok, type Result } from "../contracts/result.ts";
import { serial } from "../contracts/waiting.ts";
import type { Files, FileWrite } from "../ports/files.ts";
import type { Kit } from "../ports/host.ts";
import type { Search } from "../ports/search.ts";
import type { Settings } from "../settings/settings.ts";
import { exclusionTest, inGitFolder } from "./exclusions.ts";
import { type Inclusion, inclusionOf, listIncluded } from "./inclusions.ts";
import type { Repository } from "./repository.ts";
import type { RootRecords } from "./root.ts";

/** A root and its ports, shared by the workspaces on it. */
export interface Root {
  /** The real path on the host; absent for files that are not on a disk. */
  path?: string;
  identity?: string;
  hidden?: readonly string[];
  files: Files;
  search: Search;
  records: RootRecords;
  repository?: Repository;
  kit: Kit;
}

type Rules = Pick<Settings, "include" | "exclude" | "secretGlobs" | "gitMembership" | "fileCreateScope">;

const NOTHING: readonly string[] = [];

/** The files that a workspace may see and write: (tracked + included + created) − excluded. */
export class Checkout {
  readonly root: Root;
  /** Sorted, and the same array for as long as they are unchanged. */
  members: readonly string[] = [];

  readonly #rules: Rules;
  readonly #clock: Clock;
  readonly #isSecret: (path: string) => boolean;
  #isUnwanted: (path: string) => boolean;
  #includes: Inclusion[];
  #overlay = "[]";
  #listedOverlay = "[]";
  #tracked: readonly string[] = [];
  #untracked: readonly string[] = [];
  #stamp: string | undefined;
  #stale = { members: true, status: true };
  /** The listing that the last `invalidate` called for. Every worker waits for it, not only the one that began it. */
  #awaited = Promise.resolve(done);
  readonly #inTurn = serial();

  constructor(root: Root, rules: Rules, clock: Clock) {
    this.#clock = clock;
    this.root = root;
    this.#rules = rules;
    this.#isSecret = exclusionTest(rules.secretGlobs);
    this.#isUnwanted = exclusionTest(rules.exclude);
    this.#includes = rules.include.map((glob) => inclusionOf(glob));
  }

  /** The `members` definitions of the workspace's workers, on top of its settings. They hold from the next refresh. */
  setOverlay(overlay: readonly { glob: string; byModel: boolean }[]): void {
    if (JSON.stringify(overlay) === this.#overlay) return;
    const [hides, adds] = [
      overlay.filter(({ glob }) => glob.startsWith("!")),
      overlay.filter(({ glob }) => !glob.startsWith("!")),
    ];
    this.#overlay = JSON.stringify(overlay);
    this.#isUnwanted = exclusionTest([...this.#rules.exclude, ...hides.map(({ glob }) => glob.slice(1))]);
    this.#includes = [
      ...this.#rules.include.map((glob) => inclusionOf(glob)),
      ...adds.map(({ glob, byModel }) => inclusionOf(glob, byModel)),
    ];
    this.#stale.members = true;
  }

  isExcluded(path: string, isUnwanted = this.#isUnwanted): boolean {
    const isOwn = this.root.hidden?.some((own) => path.startsWith(own) && (path[own.length] ?? "/") === "/");
    return isOwn || this.#isSecret(path) || isUnwanted(path);
  }

  has(path: string): boolean {
    return contains(this.members, path);
  }

  isTracked(path: string): boolean {
    return contains(this.#tracked, path);
  }

  /** The glob of the user's that admits a path. */
  includedBy(path: string): string | undefined {
    return this.#includes.find(({ matches, byModel }) => !byModel && matches(path))?.glob;
  }

  /** A command has run, or a loop is starting: anything may have changed. */
  invalidate(): void {
    this.#stale = { members: true, status: true };
  }

  /** Before an operation. */
  async settleMembers(): Promise<Result<void>> {
    return this.#stale.members ? this.refresh() : this.#awaited;
  }

  /** Before a packet. It waits for git only after `invalidate`; if the index or HEAD has moved, git runs behind it. */
  async settle(): Promise<Result<void>> {
    const { repository } = this.root;
    if (this.#stale.status) {
      this.#stale.status = false;
      return (await Promise.all([this.settleMembers(), repository?.refreshStatus()]))[0];
    }
    const stamp = repository?.git.stamp();
    if (stamp !== this.#stamp) void Promise.allSettled([this.refresh(), repository?.refreshStatus()]);
    this.#stamp = stamp;
    return done;
  }

  /** After a wait, before some paths are judged again. Only git can have changed its mind about them. */
  reconsider(paths: readonly string[]): Promise<Result<void>> {
    const { repository, records } = this.root;
    const mayDiffer =
      repository && (repository.git.stamp() !== this.#stamp || paths.some((path) => records.created.has(path)));
    return mayDiffer || this.#stale.members ? this.refresh() : this.#inTurn(async () => done);
  }

  /** Lists the members again. It reads no file. */
  refresh(): Promise<Result<void>> {
    const listing = this.#inTurn(() => this.#listMembers());
    if (this.#stale.members) this.#awaited = listing;
    this.#stale.members = false;
    return listing;
  }

  async #listMembers(): Promise<Result<void>> {
    this.#stamp = this.root.repository?.git.stamp();
    const [tracked, included] = await Promise.all([
      this.#listTracked(),
      listIncluded(this.#includes, this.root),
      this.root.records.catchUp(),
    ]);
    if (!tracked.ok) return tracked;
    if (!included.ok) return included;
    const others = [...new Set([...included.value, ...(await this.#listCreated(tracked.value))])];
    const untracked = others.filter((path) => !this.#rules.gitMembership || !contains(tracked.value, path)).sort();

    const isSame = tracked.value === this.#tracked && this.#overlay === this.#listedOverlay;
    if (isSame && untracked.join("\0") === this.#untracked.join("\0")) return done;
    // The overlay may change while the paths are sifted, and that calls for another listing.
    const [overlay, isUnwanted] = [this.#overlay, this.#isUnwanted];
    const all = this.#rules.gitMembership ? tracked.value.concat(untracked) : untracked;
    const sifting = filtered(untracked.length > 0 ? all.sort() : all, (path) => !this.isExcluded(path, isUnwanted));
    this.members = await paced(sifting, this.#clock);
    [this.#listedOverlay, this.#tracked, this.#untracked] = [overlay, tracked.value, untracked];
    return done;
  }

  async #listTracked(): Promise<Result<readonly string[]>> {
    const tracked = await this.root.repository?.tracked();
    if (tracked?.ok) return tracked;
    if (!tracked || this.#worksWithoutGit(tracked)) return ok(NOTHING);
    const recovery = isKind(tracked.problem, "not-a-checkout")
      ? "Run `git init` and `git add` there, or name its files with --include '**' (the `include` setting)."
      : tracked.problem.recovery;
    return { ok: false, problem: { ...tracked.problem, recovery } };
  }

  #worksWithoutGit(answer: Result<unknown>): boolean {
    const absent = !answer.ok && (isKind(answer.problem, "not-a-checkout") || isKind(answer.problem, "git-missing"));
    return absent && this.#includes.length > 0;
  }

  /** A created file that has vanished loses its record; one that git now ignores keeps it, but is no member. */
  async #listCreated(tracked: readonly string[]): Promise<string[]> {
    const { files, records, repository } = this.root;
    const created = [...records.created].filter((path) => !this.#rules.gitMembership || !contains(tracked, path));
    if (created.length === 0) return [];
    const [sizes, ignored] = await Promise.all([
      files.sizes(created),
      repository?.git.ignored(created.filter((path) => !isOutside(path))),
    ]);
    const vanished = created.filter((_, index) => sizes[index] === undefined);
    await records.append(vanished.map((path) => ({ type: "removed", path })));
    const hidden = new Set([...vanished, ...(ignored?.ok ? ignored.value : [])]);
    return created.filter((path) => !hidden.has(path));
  }

  /** Whether a file may be created at this real path. */
  async admitCreation(path: string): Promise<Result<void>> {
    const refuse = (reason: string, recovery: string): Result<void> =>
      fail(403, "cannot-create", `${path} cannot be created: ${reason}.`, { recovery });
    const scope = this.#rules.fileCreateScope;
    if (scope === "none") return refuse("this workspace allows no new files", "Keep the text in worker:/// instead.");
    if (isOutside(path) && scope === "root") return refuse("it lies outside the project", "Choose a path inside it.");
    if (inGitFolder(path) || this.isExcluded(path)) return refuse("that name is excluded", "Choose another name.");
    if (this.has(path) || this.includedBy(path) || isOutside(path)) return done;

    const ignored = await this.root.repository?.git.ignored([path]);
    if (!ignored?.ok) return !ignored || this.#worksWithoutGit(ignored) ? done : ignored;
    return ignored.value.length === 0 ? done : refuse("git ignores it", "Choose a path that git does not ignore.");
  }

  /** Whether a member may be changed. Above the root, being tracked is enough only to be read. */
  isWritable(path: string): boolean {
    return !isOutside(path) || this.includedBy(path) !== undefined || this.root.records.created.has(path);
  }

  /** Writes a file, and keeps the members, the creation records and the git status in step. */
  async write(write: FileWrite): Promise<Result<void>> {
    const written = await this.root.files.write(write);
    if (written.ok) await this.wrote(write.path, write.content !== null);
    return written;
  }

  async wrote(path: string, exists: boolean): Promise<void> {
    const { records, repository } = this.root;
    const tracked = this.isTracked(path);
    repository?.wrote(path, tracked, exists);
    const isListedByGit = tracked && this.#rules.gitMembership;
    // The record goes even if git has come to track the file, or it would admit whatever takes that name next.
    const isRecorded = exists ? !isListedByGit && !this.has(path) && !this.includedBy(path) : records.created.has(path);
    if (!isRecorded && (isListedByGit || exists === this.has(path))) return;

    await this.#inTurn(async () => {
      if (!isListedByGit) {
        this.members = withPath(this.members, path, exists && !this.isExcluded(path));
        this.#untracked = withPath(this.#untracked, path, exists);
      }
      if (isRecorded) await records.append([{ type: exists ? "created" : "removed", path }]);
    });
  }
}
