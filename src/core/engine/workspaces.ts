import * as v from "valibot";
import { checkGlob } from "../address/globs.ts";
import { Checkout, type Root } from "../checkout/checkout.ts";
import { refusal, unwrap } from "../contracts/result.ts";
import { serial } from "../contracts/waiting.ts";
import type { WorkspaceFact } from "../journal/facts.ts";
import type { Files } from "../ports/files.ts";
import { readSettings } from "../settings/read.ts";
import { tightened, WorkspaceSettings, type WorkspaceSettingsInput } from "../settings/workspace.ts";
import type { WorkspaceState } from "../state/workspace.ts";
import type { Services } from "../workers/services.ts";
import { Handle } from "../workspace/handle.ts";
import { refuseUnknown } from "../workspace/terms.ts";
import { endAbandonedProgram } from "./abandoned.ts";
import { checkName, type Directory } from "./directory.ts";
import { Handles } from "./handles.ts";
import type { Roots } from "./roots.ts";

/** Which workspace to open, and what to create it with. */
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
  /** The host's own notes on a new workspace, such as its owner. */
  labels?: Record<string, string>;
  /** Refuses to create it if there are this many with its `owner` label already. */
  maxOwned?: number;
  /** Binds the workspace to the checkout that is at its root now, as after a restore from backup. */
  rebind?: boolean;
}

type Shared = Omit<Services, "own" | "root" | "checkout">;

function readOwnSettings(given: WorkspaceSettingsInput = {}): WorkspaceSettings {
  refuseUnknown(given, Object.keys(WorkspaceSettings.entries));
  unwrap(readSettings(given));
  const own = v.parse(WorkspaceSettings, given);
  for (const glob of own.exclude ?? []) unwrap(checkGlob(glob, { dot: true, nocase: true }));
  return own;
}

/** The workspaces that an engine has open. */
export class Workspaces {
  readonly #shared: Shared;
  readonly #roots: Roots;
  readonly #directory: Directory;
  readonly #handles = new Handles();
  readonly #inCountingOrder = serial();

  constructor(shared: Shared, roots: Roots, directory: Directory) {
    this.#shared = shared;
    this.#roots = roots;
    this.#directory = directory;
  }

  async open(options: WorkspaceOptions): Promise<Handle> {
    refuseUnknown(options, ["root", "files", "name", "existing", "settings", "labels", "maxOwned", "rebind"]);
    if (options.root !== undefined && options.files)
      throw refusal(400, "two-roots", "A workspace has either `root` or `files`.");
    if (!v.is(v.optional(v.record(v.string(), v.string())), options.labels))
      throw refusal(400, "bad-labels", "Labels are an object of strings.");
    if (!v.is(v.optional(v.pipe(v.number(), v.minValue(0))), options.maxOwned))
      throw refusal(400, "bad-limit", "`maxOwned` must be a number from 0.");
    const { name = this.#shared.system.randomId(8), files } = options;
    checkName(name);
    const [root, own] = [
      options.root === undefined ? undefined : unwrap(this.#roots.onDisk(options.root)),
      readOwnSettings(options.settings),
    ];

    const known = options.name === undefined ? undefined : await this.#directory.find(name);
    if (!known && options.existing)
      throw refusal(
        404,
        "no-such-workspace",
        `There is no workspace named ${name}.`,
        "Check the name, and the database.",
      );
    if (!known) return (await this.#create(name, root, own, options)) ?? this.open({ ...options, name });

    const { root: path, settings = {} } = known.created ?? {};
    if ((root || files) && root?.path !== path) {
      throw refusal(
        409,
        "other-root",
        `The workspace ${name} belongs to ${path ?? "no folder"}.`,
        "Open it there, or choose another name.",
      );
    }
    if (options.settings && JSON.stringify(own) !== JSON.stringify(settings)) {
      throw refusal(
        409,
        "other-settings",
        `The workspace ${name} was created with other settings.`,
        "Leave them out, or choose another name.",
      );
    }
    const handle = await this.reopen(known, files);
    if (options.rebind) await handle.rebind();
    return handle;
  }

  async #create(
    name: string,
    root: Root | undefined,
    own: WorkspaceSettings,
    { files, labels, maxOwned = Infinity }: WorkspaceOptions,
  ): Promise<Handle | undefined> {
    // A folder that cannot be used is refused before anything is stored about it.
    const onDisk = root && (await this.#servicesFor(root, own, true));
    const created = {
      type: "created",
      root: root?.path,
      checkout: root?.identity,
      givenFiles: files && true,
      settings: own,
      labels,
      at: this.#shared.system.now(),
    } as const;
    const id = await (labels?.owner === undefined || maxOwned === Infinity
      ? this.#directory.create(name, [created])
      : this.#createOwned(name, created, labels.owner, maxOwned));
    if (id === undefined) return undefined;
    return this.#keep(
      { id, name, labels: { ...labels } },
      async () => onDisk ?? this.#servicesFor(this.#roots.offDisk(id, files), own, files !== undefined),
      files !== undefined,
    );
  }

  /** One at a time, or a burst of requests would all count the same number. */
  #createOwned(name: string, created: WorkspaceFact, owner: string, most: number): Promise<string | undefined> {
    return this.#inCountingOrder(async () => {
      // If another request has just made it, this one opens it.
      if (await this.#directory.find(name)) return undefined;
      if ((await this.#directory.countOwnedBy(owner)) < most) return this.#directory.create(name, [created]);
      const recovery = "Use one of those, or ask the operator to remove some.";
      throw refusal(403, "too-many-workspaces", `An owner may have ${most} workspaces, and this one has.`, recovery);
    });
  }

  async reopen(state: WorkspaceState, files?: Files): Promise<Handle> {
    const { id, name, created } = state;
    if (created?.givenFiles && !files && !this.#handles.get(id))
      throw refusal(409, "needs-files", `The files of ${name} are not on a disk.`, "Open it with the same `files`.");
    const { root: path, settings = {}, labels = {} } = created ?? {};
    const root = (): Root => (path === undefined ? this.#roots.offDisk(id, files) : unwrap(this.#roots.onDisk(path)));
    const services = async (): Promise<Services> =>
      this.#servicesFor(root(), settings, path !== undefined || files !== undefined);
    const handle = await this.#keep({ id, name, labels }, services, files !== undefined);
    handle.name = name;
    await endAbandonedProgram(handle, state);
    return handle;
  }

  #keep(
    known: Pick<Handle, "id" | "name" | "labels">,
    services: () => Promise<Services>,
    irreplaceable: boolean,
  ): Handle | Promise<Handle> {
    const { id } = known;
    const hooks = {
      onUse: (handle: Handle) => this.#handles.use(handle),
      move: (from: string, to: string) => this.#directory.move(id, from, to),
    };
    const open = async (): Promise<Handle> => new Handle(known, await services(), hooks);
    return this.#handles.get(id) ?? this.#handles.add(id, open(), { irreplaceable });
  }

  async #servicesFor(shared: Root, own: WorkspaceSettings, hasFiles: boolean): Promise<Services> {
    const settings = tightened(this.#shared.settings, own);
    const root = settings.git ? shared : { ...shared, repository: undefined };
    const include = root.path === undefined && settings.include.length === 0 ? ["**"] : settings.include;
    const checkout = hasFiles ? new Checkout(root, { ...settings, include }, this.#shared.system) : undefined;
    if (checkout) unwrap(await checkout.refresh());
    return { ...this.#shared, settings, own, root, checkout };
  }

  async holdsLease(id: string): Promise<boolean> {
    return (await Promise.resolve(this.#handles.get(id)).catch(() => undefined))?.holdsLease ?? false;
  }

  /** With an id, only that one. */
  close(id?: string): Promise<void> {
    return this.#handles.close(id);
  }
}
