import * as v from "valibot";
import { ok, type Result } from "../contracts/result.ts";
import { serial, waitFor } from "../contracts/waiting.ts";
import { digestOf } from "../decisions/identity.ts";
import { type RefusalCode, refuse } from "../decisions/refusals.ts";
import type { Spoken } from "../rooms/peers.ts";
import { limitOf } from "../settings/settings.ts";
import type { WorkspaceSettingsInput } from "../settings/workspace.ts";
import { leastOf } from "../undertakings/budget.ts";
import { undertakingOf } from "../undertakings/record.ts";
import type { Handle } from "../workspace/handle.ts";
import { Admission, agreedLimits, identityOf, NO_TOOLS, takeGuestTurn, type Visit } from "./guest-turn.ts";
import type { Home } from "./home.ts";
import { type Ask, HOLD_MS, type Reply } from "./messages.ts";
import { type Peer, refOf } from "./trust.ts";

/** Counts a run, until the function that it gives is called. It throws if there is no room for one. */
export type Occupy = () => () => void;

/** The engine's workspaces. */
export interface Lodgings {
  find(name: string): Promise<Handle | undefined>;
  open(options: {
    name: string;
    root?: string;
    settings: WorkspaceSettingsInput;
    labels: Record<string, string>;
    maxOwned: number;
  }): Promise<Handle>;
}

type Asked<Op extends Ask["op"]> = Extract<Ask, { op: Op }>;

/** The turns of one room that this process has been asked for. They run one at a time. */
interface Queue {
  inTurn: ReturnType<typeof serial>;
  turns: Map<string, Promise<Result<Spoken>>>;
  stop: AbortController;
}

/** The one undertaking of such a workspace. */
const ID = "guest";

const AGREED = ok<Reply>({ is: "agreed" });

const no = (code: RefusalCode, detail: string, { peer }: Visit): Result<never> =>
  refuse(code, detail, { boundary: "peer-turn", source: refOf(peer) });

const notJoined = (visit: Visit): Result<never> =>
  no("federation/misdirected", "The request is for a room that this node has not joined.", visit);

/** The rooms that other nodes hold and this one speaks in. Each has a workspace of its own. */
export class Visits {
  readonly #home: Home;
  readonly #lodgings: Lodgings;
  readonly #queues = new Map<string, Queue>();

  constructor(home: Home, lodgings: Lodgings) {
    this.#home = home;
    this.#lodgings = lodgings;
  }

  async serve(visit: Visit, ask: Ask, occupy: Occupy): Promise<Result<Reply>> {
    if (ask.op === "compare") return AGREED;
    if (ask.op === "join") return this.#join(visit, ask);
    return ask.op === "speak" ? this.#speak(visit, ask, occupy) : this.#stop(visit);
  }

  #nameOf({ peer, room }: Visit): string {
    return `peer-${this.#home.system.digest(`${peer.key} ${room}`).slice(0, 32)}`;
  }

  #accessOf({ root, capabilities }: Peer): string {
    return digestOf({ root, capabilities }, this.#home.system);
  }

  /** A client of the server can choose a workspace's name, but not its labels. */
  async #find(visit: Visit): Promise<Handle | undefined> {
    const handle = await this.#lodgings.find(this.#nameOf(visit));
    return handle?.labels.peer === visit.peer.key ? handle : undefined;
  }

  async #join(visit: Visit, ask: Asked<"join">): Promise<Result<Reply>> {
    const [{ peer }, { system, settings }, agreed] = [visit, this.#home, agreedLimits(visit)];
    const handle =
      (await this.#find(visit)) ??
      (await this.#lodgings.open({
        ...{ name: this.#nameOf(visit), root: peer.root, maxOwned: limitOf(settings.maxTenantWorkspaces) },
        settings: {
          capabilities: peer.capabilities ?? NO_TOOLS,
          maxCommands: agreed.maxCommands as number | undefined,
        },
        labels: { owner: refOf(peer), peer: peer.key, access: this.#accessOf(peer) },
      }));
    if (handle.labels.peer !== peer.key) return notJoined(visit);
    const { session } = handle;
    return session.holding(async () => {
      if (session.state.undertakings.has(ID)) return AGREED;
      const subject = { expiresAt: Date.parse(ask["expires-at"]) };
      const begun = { step: "begun", kind: "guest", name: ask.name, subject, at: system.now() };
      session.record({ type: "undertaking", id: ID, fact: { ...begun, terms: leastOf(ask.limits, agreed) } });
      return AGREED;
    });
  }

  async #take(visit: Visit, { cue, limits }: Asked<"speak">, signal: AbortSignal): Promise<Result<Spoken>> {
    const [handle, { system, repertoire }] = [await this.#find(visit), this.#home];
    if (!handle) return notJoined(visit);
    // A workspace keeps the folder and the tools that it was made with.
    if (handle.labels.access !== this.#accessOf(visit.peer))
      return no("policy/revoked", "The files and tools that this peer may use have changed since it joined.", visit);
    const { session } = handle;
    return session.holding(async () => {
      const undertaking = undertakingOf(ID, session.state);
      if (!undertaking) return notJoined(visit);
      if (system.now() >= v.parse(Admission, undertaking.subject).expiresAt)
        return no("federation/expired", "The room has expired.", visit);
      const spoken = await takeGuestTurn({ visit, cue, limits, repertoire, signal }, undertaking, handle, session);
      if (!spoken.ok && spoken.problem.passage === undefined) session.oversight.noteRefusal(ID, spoken.problem);
      return spoken;
    });
  }

  /** A turn goes on whether or not its requester is still connected. Asking again waits on the same one. */
  async #speak(visit: Visit, ask: Asked<"speak">, occupy: Occupy): Promise<Result<Reply>> {
    const { system } = this.#home;
    const [name, id] = [this.#nameOf(visit), identityOf(ask.cue, system)];
    const queue = this.#queues.get(name) ?? { inTurn: serial(), turns: new Map(), stop: new AbortController() };
    if (!queue.turns.has(id)) {
      const release = occupy();
      const forget = (): void => {
        release();
        queue.turns.delete(id);
        if (queue.turns.size === 0) this.#queues.delete(name);
      };
      queue.turns.set(id, queue.inTurn(() => this.#take(visit, ask, queue.stop.signal)).finally(forget));
      this.#queues.set(name, queue);
    }
    const spoken = await waitFor<Result<Spoken>>(queue.turns.get(id), HOLD_MS, system);
    if (!spoken) return ok({ is: "working" });
    return spoken.ok ? ok({ is: "spoken", ...spoken.value }) : spoken;
  }

  async #stop(visit: Visit): Promise<Result<Reply>> {
    this.#queues.get(this.#nameOf(visit))?.stop.abort();
    const session = (await this.#find(visit))?.session;
    await session?.holding(async () => {
      for (const { worker } of undertakingOf(ID, session.state)?.passages ?? [])
        await (await session.worker(worker)).cancel();
    });
    return AGREED;
  }
}
