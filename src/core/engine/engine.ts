import * as v from "valibot";
import { Checkout } from "../checkout/checkout.ts";
import { FencelineError, isKind, problem, unwrap } from "../contracts/result.ts";
import { Warm } from "../functionality/warm.ts";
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
import { readSettings } from "../settings/read.ts";
import type { Settings } from "../settings/settings.ts";
import { tightened, WorkspaceSettings, type WorkspaceSettingsInput } from "../settings/workspace.ts";
import { MAIN } from "../workers/session.ts";
import { Handle } from "../workspace/handle.ts";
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
  /** Limits of its own, fixed when it is created. They can only tighten the engine's. */
  settings?: WorkspaceSettingsInput;
}

/** What a workspace must have to count as the last one. */
export type LastWorkspace = "any" | "work" | "conversation" | "unfinished";

const NAME = /^[A-Za-z0-9][\w.-]{0,127}$/;

const refusal = (status: number, kind: string, detail: string, recovery?: string): FencelineError =>
  new FencelineError(problem(status, kind, detail, { recovery }));

function readOwnSettings(given: WorkspaceSettingsInput = {}): WorkspaceSettings {
  refuseUnknown(given, Object.keys(WorkspaceSettings.entries));
  unwrap(readSettings(given));
  return v.parse(WorkspaceSettings, given);
}

/** Workspaces on one journal, under one set of settings. */
export class Engine {
  readonly settings: Readonly<Settings>;
  readonly #ports: Ports;
  readonly #routes: Routes;
  readonly #roots: Roots;
  readonly #open = new Map<string, Promise<Handle>>();
  readonly #warm: Warm;
  #closing: Promise<void> | undefined;

  /** `model` takes the place of the `model` setting, and may be a provider object. */
  constructor(ports: Ports, settings: Settings, model?: ModelChoice) {
    this.settings = settings;
    this.#ports = ports;
    this.#routes = new Routes(ports.models, settings, model);
    this.#roots = new Roots(ports, settings);
    this.#warm = new Warm(ports.system, settings);
  }

  /** Opens a workspace. It lists the members, reads none of them, and calls no model. */
  async workspace(options: WorkspaceOptions = {}): Promise<Workspace> {
    refuseUnknown(options, ["root", "files", "name", "existing", "settings"]);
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
    const own = readOwnSettings(options.settings);
    const opening = this.#open.get(name) ?? this.#load(name, path, options, own);
    this.#open.set(name, opening);
    opening.catch(() => this.#open.delete(name));

    const handle = await opening;
    const workspace = new Workspace(handle);
    if ((path !== undefined || options.files) && path !== workspace.root) {
      throw refusal(
        409,
        "other-root",
        `The workspace ${name} belongs to ${workspace.root ?? "no folder"}.`,
        "Open it there, or choose another name.",
      );
    }
    if (options.settings && JSON.stringify(own) !== JSON.stringify(handle.services.own)) {
      throw refusal(
        409,
        "other-settings",
        `The workspace ${name} was created with other settings.`,
        "Leave them out, or choose another name.",
      );
    }
    return workspace;
  }

  async #creation(name: string): Promise<{ root?: string; settings?: WorkspaceSettings } | undefined> {
    const stream = new FactStream(streamNames.workspace(name), WorkspaceFact, () => {});
    for await (const [fact] of stream.unread(this.#ports.storage)) return fact?.type === "created" ? fact : undefined;
    return undefined;
  }

  async #load(
    name: string,
    path: string | undefined,
    options: WorkspaceOptions,
    asked: WorkspaceSettings,
  ): Promise<Handle> {
    const { storage, system, formats } = this.#ports;
    const known = options.name === undefined ? undefined : await this.#creation(name);
    if (!known && options.existing)
      throw refusal(
        404,
        "no-such-workspace",
        `There is no workspace named ${name}.`,
        "Check the name, and the database.",
      );

    const { root: rootPath, settings: own = {} } = known ?? { root: path, settings: asked };
    const settings = tightened(this.settings, own);
    const shared =
      rootPath === undefined ? this.#roots.offDisk(name, options.files) : unwrap(this.#roots.onDisk(rootPath));
    const root = settings.git ? shared : { ...shared, repository: undefined };
    const include = rootPath === undefined && settings.include.length === 0 ? ["**"] : settings.include;
    const checkout = rootPath !== undefined || options.files ? new Checkout(root, { ...settings, include }) : undefined;
    if (checkout) unwrap(await checkout.refresh());

    if (!known) {
      const created: WorkspaceFact = { type: "created", root: rootPath, settings: own, at: system.now() };
      const appends = [{ stream: streamNames.workspace(name), position: 0, record: JSON.stringify([created]) }];
      const stored = await storage.append({ id: system.randomId(12), appends });
      // Another process has just created it.
      if (!stored.ok && isKind(stored.problem, "position-moved"))
        return this.#load(name, path, { ...options, name }, asked);
      unwrap(stored);
    }
    return new Handle(name, {
      storage,
      system,
      formats,
      settings,
      own,
      root,
      checkout,
      routes: this.#routes,
      warm: this.#warm,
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
      if (!qualifies && !(having === "work" && (await (await this.#open.get(name))?.hasWritten()))) continue;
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
      await Promise.all([this.#roots.close(), this.#ports.close?.()]);
      await this.#ports.storage.close();
    })();
    return this.#closing;
  }
}
