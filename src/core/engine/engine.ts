import { refusal, unwrap } from "../contracts/result.ts";
import type { Federation } from "../federation/federation.ts";
import type { FlowDefinition } from "../flows/definition.ts";
import type { FlowDetails } from "../flows/registers.ts";
import { Warm } from "../functionality/warm.ts";
import { digest, type ExportedFile } from "../history/digest.ts";
import { type Recording, recordingOf } from "../history/recording.ts";
import type { HistoryScope } from "../history/replay.ts";
import { requiem } from "../history/requiem.ts";
import { liveHolder, urlOfHolder } from "../journal/lease.ts";
import { patient } from "../journal/patience.ts";
import { streamNames } from "../journal/stream.ts";
import { type ModelChoice, Routes } from "../models/routes.ts";
import type { Policy } from "../policy/policy.ts";
import type { ModelCatalogPage, ModelCatalogQuery } from "../ports/catalog.ts";
import type { Ports } from "../ports/host.ts";
import type { RoomDefinition } from "../rooms/definition.ts";
import type { Peers } from "../rooms/peers.ts";
import type { RoomDetails } from "../rooms/record.ts";
import { limitOf, type Settings } from "../settings/settings.ts";
import type { WorkspaceState } from "../state/workspace.ts";
import type { Undertaking } from "../undertakings/record.ts";
import type { UndertakingOptions, UndertakingRun } from "../undertakings/run.ts";
import type { Observe } from "../workers/observer.ts";
import { CLIENT, MAIN } from "../workers/session.ts";
import type { Run } from "../workspace/run.ts";
import type { ResumeOptions } from "../workspace/terms.ts";
import { Workspace } from "../workspace/workspace.ts";
import { type ArchivePorts, exportWorkspace, importWorkers, readExport, removeWorkspace } from "./archive.ts";
import { checkName, Directory, type WorkspaceFilter } from "./directory.ts";
import { Governance } from "./governance.ts";
import { Roots } from "./roots.ts";
import { type WorkspaceOptions, Workspaces } from "./workspaces.ts";

/** What a workspace must have to count as the last one. */
export type LastWorkspace = "any" | "work" | "conversation" | "unfinished";

/** What is known of a workspace without opening it. */
export interface WorkspaceInfo {
  name: string;
  /** Absent if it has no disk. */
  root?: string;
  labels: Record<string, string>;
  /** Milliseconds since the epoch. */
  createdAt: number;
  /** When a loop last began, was carried on or ended. */
  usedAt: number;
  /** The conversations that have an unfinished loop. */
  unfinished: string[];
}

/** Who has a workspace's lease just now. */
export interface Holding {
  /** That instance's `publicUrl`. */
  holder?: string;
  /** If it is not this engine: when the lease runs out, unless it is renewed. */
  heldElsewhereUntil?: number;
}

function infoOf(state: WorkspaceState): WorkspaceInfo {
  const { root, labels = {}, at = 0 } = state.created ?? {};
  const unfinished = [...state.live].filter((name) => name !== CLIENT && state.parentOf(name) === undefined);
  return { name: state.name, root, labels, createdAt: at, usedAt: state.usedAt, unfinished };
}

/** Workspaces on one journal, under one set of settings. */
export class Engine {
  /** Every setting, with the defaults filled in. */
  readonly settings: Readonly<Settings>;
  readonly #ports: Ports & ArchivePorts;
  readonly #routes: Routes;
  readonly #roots: Roots;
  readonly #governance: Governance;
  readonly #directory: Directory;
  readonly #workspaces: Workspaces;
  readonly #closed = new AbortController();
  #federation: Promise<Federation> | undefined;
  #closing: Promise<void> | undefined;

  /** @internal `model` takes the place of the `model` setting, and may be a provider object. */
  constructor(ports: Ports, settings: Settings, model?: ModelChoice, observe?: Observe) {
    const { storage, system, formats } = ports;
    const patience = { system, limitMs: limitOf(settings.storageRecoveryMs), signal: this.#closed.signal };
    this.settings = settings;
    this.#ports = { ...ports, leaseMs: settings.leaseMs };
    this.#routes = new Routes(ports.models, settings, model);
    this.#roots = new Roots(ports, settings, patient(storage, patience));
    this.#directory = new Directory(storage, system);
    this.#governance = new Governance({
      storage: { ...patient(storage, patience), list: (prefix) => storage.list(prefix) },
      ...{ system, settings, sandbox: ports.sandbox },
      assetKinds: async () => (await import("./asset-kinds.ts")).ASSET_KINDS,
      sections: async () => {
        const [{ registryRows }, node] = await Promise.all([import("./registry-rows.ts"), this.#governance.node()]);
        const peers = await (await this.#federationIfPeers())?.comparisons();
        return { registries: registryRows(node, this.#roots.sampleKit()), peers };
      },
    });
    const shared = {
      storage,
      system,
      formats,
      settings,
      patience,
      observe,
      routes: this.#routes,
      governor: this.#governance,
      warm: new Warm(system, settings),
    };
    this.#workspaces = new Workspaces(shared, this.#roots, this.#directory);
  }

  /** Opens a workspace. It lists the members, reads none of them, and calls no model. */
  async workspace(options: WorkspaceOptions = {}): Promise<Workspace> {
    if (this.#closing) throw refusal(503, "engine-closed", "The engine was closed.");
    return new Workspace(await this.#workspaces.open(options));
  }

  /** The operator's policy, which every engine on this database obeys. */
  async policy(): Promise<Policy> {
    const [{ Policy }, node] = await Promise.all([import("../policy/policy.ts"), this.#governance.node()]);
    return new Policy(node);
  }

  /** This engine as a node that has peers. None of it is loaded until this is called. */
  federation(): Promise<Federation> {
    this.#federation ??= Promise.all([import("./federation.ts"), this.#governance.node()]).then(([made, policy]) => {
      const { federation: port, storage } = this.#ports;
      return made.openFederation({ port, policy, storage, closed: this.closed }, this.#directory, this.#workspaces);
    });
    return this.#federation;
  }

  async #federationIfPeers(): Promise<Federation | undefined> {
    return Object.keys(this.settings.peers).length > 0 ? this.federation() : undefined;
  }

  /** One key may serve several databases, and they may each have a workspace of this id. */
  async #peersOf(workspace: Workspace): Promise<Peers | undefined> {
    const [federation, { id }] = [await this.#federationIfPeers(), Workspace.handleOf(workspace)];
    return federation?.peers(`${id} ${(await this.#directory.load(id))?.created?.at}`);
  }

  /** Starts a flow on a workspace: a definition, or the name of one that an active package carries. A bad one is refused here. */
  async flow(
    workspace: Workspace,
    flow: FlowDefinition | string,
    input: string,
    options: UndertakingOptions = {},
  ): Promise<UndertakingRun<FlowDetails>> {
    return (await import("./flows.ts")).startFlow(workspace, flow, input, options, this.#governance);
  }

  /** Carries on a flow that has stopped, on the terms that it began with. No finished passage is paid for again. */
  async resumeFlow(
    workspace: Workspace,
    id: string,
    options: UndertakingOptions = {},
  ): Promise<UndertakingRun<FlowDetails>> {
    return (await import("./flows.ts")).resumeFlow(workspace, id, options, this.#governance);
  }

  /** Opens a room on a workspace: a definition, or the name of one that an active package carries. A bad one is refused here. */
  async room(
    workspace: Workspace,
    room: RoomDefinition | string,
    question: string,
    options: UndertakingOptions = {},
  ): Promise<UndertakingRun<RoomDetails>> {
    const peers = await this.#peersOf(workspace);
    return (await import("./rooms.ts")).startRoom(workspace, room, question, options, this.#governance, peers);
  }

  /** Carries on a room that has stopped, on the terms that it began with. No finished turn is paid for again. */
  async resumeRoom(
    workspace: Workspace,
    id: string,
    options: UndertakingOptions = {},
  ): Promise<UndertakingRun<RoomDetails>> {
    const peers = await this.#peersOf(workspace);
    return (await import("./rooms.ts")).resumeRoom(workspace, id, options, this.#governance, peers);
  }

  /** A workspace's flows and rooms, oldest first, each with what it has settled so far. */
  async undertakings(workspace: Workspace): Promise<Undertaking[]> {
    const [{ undertakingOf }, { session }] = [await import("../undertakings/record.ts"), Workspace.handleOf(workspace)];
    await session.look();
    const all = [...session.state.undertakings.keys()].flatMap((id) => undertakingOf(id, session.state) ?? []);
    if (session.journal.held) await session.journal.commit();
    return all;
  }

  /** Every workspace in the database, by name. With a filter, the others are not read. */
  async workspaces(only?: WorkspaceFilter): Promise<WorkspaceInfo[]> {
    return (await this.#directory.all(only)).map(infoOf).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Undefined if there is no such workspace. */
  async describe(name: string): Promise<(WorkspaceInfo & Holding) | undefined> {
    const { storage, system } = this.#ports;
    const state = await this.#directory.find(name);
    if (!state) return undefined;
    const lease = unwrap(await storage.lease(streamNames.workspace(state.id)));
    if (!lease || lease.expiresAt <= system.now()) return infoOf(state);
    const heldElsewhereUntil = (await this.#workspaces.holdsLease(state.id)) ? undefined : lease.expiresAt;
    return { ...infoOf(state), holder: urlOfHolder(lease.holder), heldElsewhereUntil };
  }

  /** The `root` that a workspace on this folder would have: absolute, with every link followed. */
  realRoot(path: string): string {
    return unwrap(this.#roots.disk(path)).path;
  }

  /** Aborts when `close` is called. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  async #existing(name: string): Promise<WorkspaceState> {
    const state = await this.#directory.find(name);
    if (!state)
      throw refusal(
        404,
        "no-such-workspace",
        `There is no workspace named ${name}.`,
        "Check the name, and the database.",
      );
    return state;
  }

  /**
   * The root's most recently used workspace. Unless `evenIfHeld`, one that a live process holds is passed over, and a
   * dead process's lease is waited out.
   */
  async lastWorkspace(
    root: string,
    having: LastWorkspace = "conversation",
    { evenIfHeld = false } = {},
  ): Promise<Workspace | undefined> {
    const { records } = unwrap(this.#roots.onDisk(root));
    await records.catchUp();
    for (const id of [...records.workspaces].reverse()) {
      const state = await this.#directory.load(id);
      if (!state) continue;
      const qualifies = having === "any" || (having === "unfinished" ? state.live : state.workers).has(MAIN);
      if (!qualifies && !(having === "work" && (await (await this.#workspaces.reopen(state)).hasWritten()))) continue;
      if (evenIfHeld || !(await liveHolder(streamNames.workspace(id), this.#ports)))
        return new Workspace(await this.#workspaces.reopen(state));
    }
    return undefined;
  }

  /**
   * Carries on every unfinished conversation that no live process holds and whose checkout is here, or those of the
   * workspaces that `where` picks. Opening a database resumes nothing, and so spends nothing, until this is called.
   */
  async resume({
    where,
    ...options
  }: ResumeOptions & { where?(workspace: WorkspaceInfo): boolean } = {}): Promise<
    { workspace: Workspace; run: Run }[]
  > {
    const resumed = (await this.#directory.all()).map(async (state) => {
      const info = infoOf(state);
      const root = info.root === undefined ? undefined : this.#roots.onDisk(info.root);
      const isHere = !root || (root.ok && root.value.identity === state.checkout);
      if (info.unfinished.length === 0 || !isHere || where?.(info) === false) return [];
      if (await liveHolder(streamNames.workspace(state.id), this.#ports)) return [];
      const handle = await this.#workspaces.reopen(state);
      return info.unfinished.map((worker) => new Workspace(handle, worker));
    });
    // One checkout that has gone bad does not hold up the rest.
    const workspaces = (await Promise.allSettled(resumed)).flatMap((outcome) =>
      outcome.status === "fulfilled" ? outcome.value : [],
    );
    return workspaces.map((workspace) => ({ workspace, run: workspace.resume(options) }));
  }

  /** Deletes a workspace's journal for good. Its files are not touched. */
  async remove(name: string): Promise<void> {
    await this.#remove(await this.#existing(name));
  }

  async #remove({ id, name }: WorkspaceState): Promise<void> {
    await removeWorkspace(id, this.#ports, () => this.#directory.free(name, id));
    await this.#workspaces.close(id);
  }

  /** Removes the workspaces that have not been used for so long, unfinished ones aside. Gives their names. */
  async prune({ olderThanMs }: { olderThanMs: number }): Promise<string[]> {
    if (!(olderThanMs >= 0)) throw refusal(400, "bad-age", "`olderThanMs` must be a number from 0.");
    const before = this.#ports.system.now() - olderThanMs;
    const old = (await this.#directory.all()).filter(
      (state) => state.usedAt <= before && infoOf(state).unfinished.length === 0,
    );
    for (const state of old) await this.#remove(state);
    return old.map(({ name }) => name);
  }

  /** A workspace's whole journal, as lines of JSON. The project's files are not in it, but all that was read of them is. */
  async export(name: string): Promise<string[]> {
    return exportWorkspace(await this.#existing(name), this.#ports);
  }

  /** Stores an export as a new workspace, on `root` if its files are now elsewhere. Nothing is resumed. Gives its name. */
  async import(
    exported: Iterable<string>,
    { name: asked, root: path }: { name?: string; root?: string } = {},
  ): Promise<string> {
    const { name: original, lines } = readExport(exported);
    const [name, root] = [asked ?? original, path === undefined ? undefined : unwrap(this.#roots.onDisk(path))];
    const taken = refusal(
      409,
      "name-taken",
      `There is already a workspace named ${name}.`,
      "Import it under another name.",
    );
    checkName(name);
    if (await this.#directory.find(name)) throw taken;

    const id = this.#directory.freshId(name);
    const facts = lines.flatMap((line) => (line.kind === "workspace" ? line.facts : []));
    const moved = facts.map((fact) => (root && fact.type === "created" ? { ...fact, root: root.path } : fact));
    await importWorkers(id, lines, this.#ports);
    if (
      !(await this.#directory.create(name, root ? [...moved, { type: "bound", checkout: root.identity }] : moved, id))
    )
      throw taken;
    return name;
  }

  /** One page of the known models, and whether each has its key. It works offline. */
  async models(query?: ModelCatalogQuery): Promise<ModelCatalogPage> {
    return (await this.#ports.models?.catalog(query)) ?? { items: [], offset: 0, total: 0 };
  }

  async #byId(scope: HistoryScope): Promise<HistoryScope> {
    return scope.workspace === undefined ? scope : { ...scope, workspace: (await this.#existing(scope.workspace)).id };
  }

  /** History as files. The last is `digest.json`. Nothing is redacted beyond what stored rows leave out. */
  async *digest(scope: HistoryScope = {}): AsyncIterable<ExportedFile> {
    yield* digest(this.#ports, await this.#byId(scope));
  }

  /** Asks a model what helped and hindered each worker. This costs money, which the files account for. */
  async requiem(scope: HistoryScope = {}, model?: ModelChoice): Promise<ExportedFile[]> {
    const [known, route] = [await this.#byId(scope), unwrap(this.#routes.pick(model))];
    return requiem(this.#ports, known, route, this.settings, this.#governance);
  }

  /** The model's side of a workspace's conversation, for `replayModel`. */
  async recording(workspace: string): Promise<Recording> {
    return recordingOf(this.#ports, { workspace: (await this.#existing(workspace)).id, worker: MAIN });
  }

  /** Stops commands, leaves unfinished loops to be resumed, and closes the database. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#closed.abort();
      await this.#workspaces.close();
      await Promise.all([this.#roots.close(), this.#governance.close(), this.#ports.close?.()]);
      await this.#ports.storage.close();
    })();
    return this.#closing;
  }
}
