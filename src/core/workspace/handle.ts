import { serial } from "../contracts/waiting.ts";
import type { Services } from "../workers/services.ts";
import { Session } from "../workers/session.ts";

/** The engine's one hold on an open workspace. */
export class Handle {
  readonly name: string;
  readonly services: Services;
  /** A client's programs run one after another. */
  readonly inClientOrder = serial();
  #session: Session;

  constructor(name: string, services: Services) {
    this.name = name;
    this.services = services;
    this.#session = new Session(name, services);
  }

  /** After a failed commit, what is in memory cannot be trusted, so it is read again. */
  get session(): Session {
    if (this.#session.journal.failure && !this.#session.closed) this.#session = new Session(this.name, this.services);
    return this.#session;
  }

  /** Makes it the root's last workspace. */
  async markUsed(): Promise<void> {
    const { records, path } = this.services.root;
    await records.catchUp();
    if (path !== undefined && [...records.workspaces].at(-1) !== this.name)
      await records.append([{ type: "used", workspace: this.name }]);
  }

  async hasWritten(): Promise<boolean> {
    await this.session.look();
    return (await this.session.allWorkers()).some(({ state }) => state.written.length > 0);
  }

  close(): Promise<void> {
    return this.#session.close();
  }
}
