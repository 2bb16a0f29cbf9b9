import type { FactOf, Proposal } from "../journal/facts.ts";
import type { WorkspaceState } from "../state/workspace.ts";
import type { WorkerEvent } from "./events.ts";

/** Something that waits for a person. */
export type Request = { type: "proposal"; proposal: Proposal } | FactOf<"asked">;

/** Someone who is following a conversation, and with it every worker below. */
export interface Listener {
  readonly conversation: string;
  /** The conversation is being cancelled. A run that has no loop yet must not go on to start one. */
  onCancel?(): void;
  onEvent(event: WorkerEvent): void;
  /** It may be told of the same request more than once. Returns false once it is certain not to answer. */
  onRequest(request: Request, worker: string): boolean;
}

export class Audience {
  readonly listeners = new Set<Listener>();
  readonly #workspace: WorkspaceState;

  constructor(workspace: WorkspaceState) {
    this.#workspace = workspace;
  }

  #following(worker: string): Listener[] {
    const top = this.#workspace.topOf(worker);
    return [...this.listeners].filter(({ conversation }) => conversation === top);
  }

  emit(event: WorkerEvent): void {
    for (const listener of this.#following(event.worker)) listener.onEvent(event);
  }

  /** Returns whether anyone may answer. */
  put(request: Request, worker: string): boolean {
    return this.#following(worker)
      .map((listener) => listener.onRequest(request, worker))
      .includes(true);
  }
}
