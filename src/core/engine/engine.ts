import { Checkout } from "../checkout/checkout.ts";
import { FencelineError, isKind, problem, unwrap } from "../contracts/result.ts";
import { digest, type ExportedFile } from "../history/digest.ts";
import { type HistoryScope, type Recording, recordingOf } from "../history/replay.ts";
import { requiem } from "../history/requiem.ts";
import { WorkspaceFact } from "../journal/facts.ts";
import { isHeld } from "../journal/lease.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import { type ModelChoice, Routes } from "../models/routes.ts";
import type { ModelCatalogPage, ModelCatalogQuery } from "../ports/catalog.ts";
import type { Files } from "../ports/files.ts";
import type { Ports } from "../ports/host.ts";
import type { Settings } from "../settings/settings.ts";
import { MAIN } from "../workspace/run.ts";
import { refuseUnknown } from "../workspace/terms.ts";
import { Workspace } from "../workspace/workspace.ts";
import { Roots } from "./roots.ts";

export interface WorkspaceOptions {
  /** The project's folder. With neither this nor `files`, a new workspace has no files. */
  root?: string;
  /** Files that are not on a disk. Every one is a member unless it is excluded. */
  files?: Files;
  /** Reopens the workspace of that name, or else creates it. Default: a new one, with a short random name. */
  name?: string;
  /** Refuses a name that is not known, instead of creating it. */
  existing?: boolean;
}

/** What a workspace must have to count as the last one. */
export type LastWorkspace = "any" | "work" | "conversation" | "unfinished";

const NAME = /^[A-Za-z0-9][\w.-]{0,127}$/;

const refusal = (status: number, kind: string, detail: string, recovery?: string): FencelineError =>
  new FencelineError(problem(status, kind, detail, { recovery }));

/** Workspaces on one journal, under one set of settings. */
export class Engine {
  readonly settings: Readonly<Settings>;
  readonly #ports: Ports;
  readonly #routes: Routes;
  readonly #roots: Roots;
  readonly #open = new Map<string, Promise<Workspace>>();
  #closing: Promise<void> | undefined;

  /** `model` takes the place of the `model` setting, and may be a provider object. */
  constructor(ports: Ports, settings: Settings, model?: ModelChoice) {
    this.settings = settings;
    this.#ports = ports;
    this.#routes = new Routes(ports.models, settings, model);
    this.#roots = new Roots(ports, settings);
  }

  /** Opens a workspace. It lists the members, reads none of them, and calls no model. */
  async workspace(options: WorkspaceOptions = {}): Promise<Workspace> {
    refuseUnknown(options, ["root", "files", "name", "existing"]);
    if (this.#closing) throw refusal(503, "engine-closed", "The engine was closed.");
    if (options.root !== undefined && options.files)
      throw refusal(400, "two-roots", "A workspace has either `root` or `files`.");
    const name = options.name ?? this.#ports.system.randomId(8);
    if (!NAME.test(name)) {
      throw refusal(
        400,
        "bad-name",
        `${JSON.stringify(name)} cannot name a workspace.`,
        "Use up to 128 letters, digits, dots, dashes and underscores.",
      );
    }
    const path = options.root === undefined ? undefined : unwrap(this.#roots.onDisk(options.root)).path;
    const opening = this.#open.get(name) ?? this.#load(name, path, options);
    this.#open.set(name, opening);
    opening.catch(() => this.#open.delete(name));

    const workspace = await opening;
    if ((path !== undefined || options.files) && path !== workspace.root) {
      throw refusal(
        409,
        "other-root",
        `The workspace ${name} belongs to ${workspace.root ?? "no folder"}.`,
        "Open it there, or choose another name.",
      );
    }
    return workspace;
  }

  async #creation(name: string): Promise<{ root?: string } | undefined> {
    const stream = new FactStream(streamNames.workspace(name), WorkspaceFact, () => {});
    for await (const [fact] of stream.unread(this.#ports.storage)) return fact?.type === "created" ? fact : undefined;
    return undefined;
  }

  async #load(name: string, path: string | undefined, options: WorkspaceOptions): Promise<Workspace> {
    const { storage, system, formats } = this.#ports;
    const { settings } = this;
    const known = options.name === undefined ? undefined : await this.#creation(name);
    if (!known && options.existing)
      throw refusal(
        404,
        "no-such-workspace",
        `There is no workspace named ${name}.`,
        "Check the name, and the database.",
      );

    const rootPath = known ? known.root : path;
    const root =
      rootPath === undefined
        ? options.files && this.#roots.of(options.files, name)
        : unwrap(this.#roots.onDisk(rootPath));
    const include = rootPath === undefined && settings.include.length === 0 ? ["**"] : settings.include;
    const checkout = root && new Checkout(root, { ...settings, include });
    if (checkout) unwrap(await checkout.refresh());

    if (!known) {
      const created: WorkspaceFact = { type: "created", root: rootPath, at: system.now() };
      const appends = [{ stream: streamNames.workspace(name), position: 0, record: JSON.stringify([created]) }];
      const stored = await storage.append({ id: system.randomId(12), appends });
      // Another process has just created it.
      if (!stored.ok && isKind(stored.problem, "position-moved")) return this.#load(name, path, { ...options, name });
      unwrap(stored);
    }
    return new Workspace(name, {
      storage,
      system,
      settings,
      formats,
      checkout,
      search: root?.search ?? this.#roots.searchAlone,
      routes: this.#routes,
    });
  }

  /** The root's most recently used workspace that no live process holds. A dead process's lease is waited out. */
  async lastWorkspace(root: string, having: LastWorkspace = "conversation"): Promise<Workspace | undefined> {
    const { records } = unwrap(this.#roots.onDisk(root));
    await records.catchUp();
    for (const name of [...records.workspaces].reverse()) {
      const workspace = await this.workspace({ name });
      const last = (await workspace.loops()).at(-1);
      const qualifies = having === "any" || (having === "unfinished" ? last?.status === 202 : last !== undefined);
      if (!qualifies && !(having === "work" && (await workspace.hasWritten()))) continue;
      if (!(await isHeld(streamNames.workspace(name), { ...this.#ports, leaseMs: this.settings.leaseMs })))
        return workspace;
    }
    return undefined;
  }

  /** One page of the known models, and whether each has its key. It works offline. */
  async models(query?: ModelCatalogQuery): Promise<ModelCatalogPage> {
    return (await this.#ports.models?.catalog(query)) ?? { items: [], offset: 0, total: 0 };
  }

  /** History as files. The last is `digest.json`. Nothing is redacted beyond what stored rows leave out. */
  digest(scope: HistoryScope = {}): AsyncIterable<ExportedFile> {
    return digest(this.#ports.storage, scope);
  }

  /** Asks a model what helped and hindered each worker. This costs money, which the files account for. */
  async requiem(scope: HistoryScope = {}, model?: ModelChoice): Promise<ExportedFile[]> {
    return requiem(this.#ports.storage, scope, unwrap(this.#routes.pick(model)), this.settings);
  }

  /** The model's side of a workspace's conversation, for `replayModel`. */
  recording(workspace: string): Promise<Recording> {
    return recordingOf(this.#ports.storage, { workspace, worker: MAIN });
  }

  /** Stops commands, leaves unfinished loops to be resumed, and closes the database. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      const opened = await Promise.allSettled(this.#open.values());
      await Promise.all(opened.map((workspace) => workspace.status === "fulfilled" && workspace.value.close()));
      await this.#roots.close();
      await this.#ports.storage.close();
    })();
    return this.#closing;
  }
}
