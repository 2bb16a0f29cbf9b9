import type { Handle } from "../workspace/handle.ts";

/** Beyond this many, the workspaces that have been idle longest are let go, and read again when next used. */
const KEPT_IN_MEMORY = 128;

/**
 * At most one handle for each workspace, by id. One that has been let go lasts only as long as a host still has a
 * `Workspace` on it, and until then it is the one that is given out.
 */
export class Handles {
  readonly #opening = new Map<string, Promise<Handle>>();
  readonly #known = new Map<string, WeakRef<Handle>>();
  /** Least recently used first. */
  readonly #recent = new Set<Handle>();
  /** Those whose files a host gave, and so could not be opened again by name. */
  readonly #irreplaceable = new Set<Handle>();
  readonly #collected = new FinalizationRegistry<string>((id) => {
    if (!this.#known.get(id)?.deref()) this.#known.delete(id);
  });

  get(id: string): Handle | Promise<Handle> | undefined {
    return this.#known.get(id)?.deref() ?? this.#opening.get(id);
  }

  add(id: string, opening: Promise<Handle>, { irreplaceable }: { irreplaceable: boolean }): Promise<Handle> {
    const adding = opening
      .then((handle) => {
        this.#known.set(id, new WeakRef(handle));
        this.#collected.register(handle, id);
        if (irreplaceable) this.#irreplaceable.add(handle);
        this.use(handle);
        return handle;
      })
      .finally(() => this.#opening.delete(id));
    this.#opening.set(id, adding);
    return adding;
  }

  use(handle: Handle): void {
    if (!this.#recent.delete(handle) && this.get(handle.id) !== handle) return;
    this.#recent.add(handle);
    for (const oldest of this.#recent) {
      if (this.#recent.size <= KEPT_IN_MEMORY || oldest === handle) break;
      if (oldest.unload()) this.#recent.delete(oldest);
    }
  }

  /** With an id, only that one. */
  async close(id?: string): Promise<void> {
    const closing = (id === undefined ? [...this.#known.keys(), ...this.#opening.keys()] : [id]).map(async (key) => {
      const handle = await Promise.resolve(this.get(key)).catch(() => undefined);
      if (!handle || !this.#known.delete(key)) return;
      this.#recent.delete(handle);
      this.#irreplaceable.delete(handle);
      await handle.close();
    });
    await Promise.all(closing);
  }
}
