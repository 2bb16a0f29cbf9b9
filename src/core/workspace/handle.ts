import { serial } from "../contracts/waiting.ts";
import type { Services } from "../workers/services.ts";
import { Session } from "../workers/session.ts";

/** A server's clients start a conversation for each chat. Beyond this many, an idle workspace lets go of them all. */
const CONVERSATIONS_KEPT = 128;

export interface HandleHooks {
  onUse(handle: Handle): void;
  /** Moves the workspace from one name to another in the engine's directory. */
  move(from: string, to: string): Promise<void>;
}

/** The engine's one hold on an open workspace. */
export class Handle {
  readonly id: string;
  name: string;
  readonly labels: Record<string, string>;
  readonly services: Services;
  /** A client's programs run one after another. */
  readonly inClientOrder = serial();
  readonly #hooks: HandleHooks;
  #session: Session | undefined;

  constructor({ id, name, labels }: Pick<Handle, "id" | "name" | "labels">, services: Services, hooks: HandleHooks) {
    this.id = id;
    this.name = name;
    this.labels = labels;
    this.services = services;
    this.#hooks = hooks;
  }

  get #current(): Session {
    // After a failed commit, what is in memory cannot be trusted, so it is read again.
    if (!this.#session || (this.#session.journal.failure && !this.#session.closed))
      this.#session = new Session(this.id, this.services);
    return this.#session;
  }

  get #isCrowded(): boolean {
    const session = this.#session;
    if (!session || session.isBusy || session.loaded.size <= CONVERSATIONS_KEPT) return false;
    return [...session.loaded.values()].filter(({ parent }) => !parent).length > CONVERSATIONS_KEPT;
  }

  get session(): Session {
    if (this.#isCrowded) this.unload();
    const session = this.#current;
    this.#hooks.onUse(this);
    return session;
  }

  get holdsLease(): boolean {
    return this.#session?.journal.held !== undefined;
  }

  /** Lets go of what is in memory, unless it is in use. */
  unload(): boolean {
    if (this.#session?.isBusy || this.#session?.closed) return false;
    void this.#session?.close();
    this.#session = undefined;
    return true;
  }

  /** Makes it the root's last workspace. */
  async markUsed(): Promise<void> {
    const { records, path } = this.services.root;
    await records.catchUp();
    if (path !== undefined && [...records.workspaces].at(-1) !== this.id)
      await records.append([{ type: "used", workspace: this.id }]);
  }

  async hasWritten(): Promise<boolean> {
    const { session } = this;
    await session.look();
    return (await session.allWorkers()).some(({ state }) => state.written.length > 0);
  }

  rename(name: string): Promise<void> {
    const { session } = this;
    return session.holding(async () => {
      if (name === session.state.name) return;
      await this.#hooks.move(session.state.name, name);
      session.record({ type: "named", name });
      this.name = name;
    }, "anywhere");
  }

  rebind(): Promise<void> {
    const { session } = this;
    return session.holding(
      async () => session.record({ type: "bound", checkout: this.services.root.identity }),
      "anywhere",
    );
  }

  close(): Promise<void> {
    return this.#current.close();
  }
}
