import * as v from "valibot";
import { fail, messageOf, type Result } from "../contracts/result.ts";
import type { Attachment, Family } from "../ports/family.ts";

/** A definition, and whether someone other than a model wrote it. */
export interface Wanted {
  family: Family;
  alias: string;
  definition: unknown;
  trusted: boolean;
  /** Changes when something that was found has changed, so that a failure is not remembered past its repair. */
  revision?: string;
}

const keyOf = ({ family, alias, definition, trusted, revision }: Wanted): string =>
  JSON.stringify([family.name, alias, definition, trusted, revision]);

export function checkDefinition(family: Family, definition: unknown): Result<unknown> {
  const parsed = v.safeParse(family.definition, definition);
  if (parsed.success) return { ok: true, value: parsed.output };
  // The value is not echoed: it may hold a secret.
  const place = v.getDotPath(parsed.issues[0]);
  return fail(
    400,
    "bad-definition",
    `That is not a definition for ${family.name}${place ? `: see its field ${place}` : ""}.`,
    {
      recovery: `worker://~/_plurnk/plurnk/${family.name}.md gives the fields.`,
    },
  );
}

/** A workspace's live connections. Its workers share one for each definition, and it is closed when none wants it. */
export class Attachments {
  readonly #open = new Map<string, Promise<Result<Attachment>>>();
  readonly #wantedBy = new Map<string, Set<string>>();
  #controller = new AbortController();

  get isEmpty(): boolean {
    return this.#open.size === 0;
  }

  /** One that has broken is attached again. A failure is remembered until `retry`. */
  async get(wanted: Wanted, retry = false): Promise<Result<Attachment>> {
    const key = keyOf(wanted);
    const known = this.#open.get(key);
    const attached = await known;
    if (attached && (attached.ok ? attached.value.isAlive?.() !== false : !retry)) return attached;
    if (this.#open.get(key) === known) {
      void this.#close(key);
      this.#open.set(key, this.#attach(wanted));
    }
    return this.#open.get(key) ?? this.get(wanted, retry);
  }

  async #attach({ family, alias, definition, trusted }: Wanted): Promise<Result<Attachment>> {
    const checked = checkDefinition(family, definition);
    if (!checked.ok) return checked;
    const attaching = family.attach(alias, checked.value, { trusted, signal: this.#controller.signal });
    return attaching.catch((error) =>
      fail(502, "attach-failed", `${alias} could not be prepared: ${messageOf(error)}`),
    );
  }

  /** Notes all that a worker wants now, and closes what nobody does any more. */
  retain(worker: string, wanted: readonly Wanted[]): void {
    const [before, now] = [this.#wantedBy.get(worker) ?? [], new Set(wanted.map(keyOf))];
    this.#wantedBy.set(worker, now);
    for (const key of before) if (![...this.#wantedBy.values()].some((keys) => keys.has(key))) void this.#close(key);
  }

  async #close(key: string): Promise<void> {
    const closing = this.#open.get(key);
    this.#open.delete(key);
    const attached = await closing;
    if (attached?.ok) await attached.value.close?.().catch(() => undefined);
  }

  /** They are attached again when next wanted. */
  async close(): Promise<void> {
    this.#controller.abort();
    this.#controller = new AbortController();
    await Promise.all([...this.#open.keys()].map((key) => this.#close(key)));
  }
}
