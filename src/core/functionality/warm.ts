import type { System } from "../ports/system.ts";
import { limitOf, type Settings } from "../settings/settings.ts";
import type { Attachments } from "./attachments.ts";

/** Keeps the connections of a few idle workspaces open for a while, since a conversation is likely to go on. */
export class Warm {
  readonly #system: System;
  readonly #settings: Settings;
  /** Longest idle first, each with what cancels its timer. */
  readonly #idle = new Map<Attachments, (() => void) | undefined>();

  constructor(system: System, settings: Settings) {
    this.#system = system;
    this.#settings = settings;
  }

  rest(attachments: Attachments): void {
    this.use(attachments);
    if (attachments.isEmpty) return;
    const { warmMs, warmMax } = this.#settings;
    this.#idle.set(
      attachments,
      warmMs < 0 ? undefined : this.#system.after(warmMs, () => this.#cool(attachments), { idle: true }),
    );
    for (const oldest of this.#idle.keys()) if (this.#idle.size > limitOf(warmMax)) this.#cool(oldest);
  }

  use(attachments: Attachments): void {
    this.#idle.get(attachments)?.();
    this.#idle.delete(attachments);
  }

  #cool(attachments: Attachments): void {
    this.use(attachments);
    void attachments.close();
  }
}
