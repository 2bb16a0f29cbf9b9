import * as v from "valibot";
import { pacer } from "../contracts/pace.ts";
import { isKind, refusal, unwrap } from "../contracts/result.ts";
import type { WorkspaceFact } from "../journal/facts.ts";
import { FactStream, streamNames } from "../journal/stream.ts";
import type { Append, Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import { markPrefixes, unfinishedMark } from "../state/marks.ts";
import { WorkspaceState } from "../state/workspace.ts";

const NAME = /^[A-Za-z0-9][\w.-]{0,127}$/;

/** On a remote database each read is a round trip. */
const READS_AT_ONCE = 32;

/** A name now belongs to this workspace, or to none. */
const NameFact = v.object({ id: v.nullable(v.string()) });

/** Those with a loop to carry on, or those whose `owner` label is this. */
export type WorkspaceFilter = { unfinished: true } | { owner: string };

export function checkName(name: string): void {
  if (typeof name === "string" && NAME.test(name)) return;
  throw refusal(
    400,
    "bad-name",
    `${JSON.stringify(name)} cannot name a workspace.`,
    "Use up to 128 letters, digits, dots, dashes and underscores.",
  );
}

/**
 * Finds workspaces by name. Streams go under an id that never changes, which is the first name where that was free.
 * Only a name that has been moved has a stream of its own, saying where it leads.
 */
export class Directory {
  readonly #storage: Storage;
  readonly #system: System;

  constructor(storage: Storage, system: System) {
    this.#storage = storage;
    this.#system = system;
  }

  async #lookUp(name: string): Promise<{ id: string | null; position: number }> {
    let id: string | null = name;
    const stream = new FactStream(streamNames.name(name), NameFact, (fact) => {
      id = fact.id;
    });
    await stream.catchUp(this.#storage);
    return { id, position: stream.position };
  }

  #pointing(name: string, position: number, id: string | null): Append {
    return { stream: streamNames.name(name), position, record: JSON.stringify([{ id }]) };
  }

  async load(id: string): Promise<WorkspaceState | undefined> {
    const state = new WorkspaceState(id);
    await state.stream.catchUp(this.#storage, this.#system);
    return state.created && state;
  }

  async find(name: string): Promise<WorkspaceState | undefined> {
    const { id } = await this.#lookUp(name);
    return id === null ? undefined : this.load(id);
  }

  async #idsUnder(prefix: string): Promise<string[]> {
    return unwrap(await this.#storage.list(prefix)).map((stream) => stream.slice(prefix.length));
  }

  async #loadEach(ids: readonly string[]): Promise<WorkspaceState[]> {
    const [states, pace] = [[] as WorkspaceState[], pacer(this.#system)];
    for (let at = 0; at < ids.length; at += READS_AT_ONCE) {
      const some = await Promise.all(ids.slice(at, at + READS_AT_ONCE).map((id) => this.load(id)));
      states.push(...some.filter((state) => state !== undefined));
      await pace();
    }
    return states;
  }

  async all(only?: WorkspaceFilter): Promise<WorkspaceState[]> {
    if (only && "unfinished" in only) return this.#unfinished();
    return this.#loadEach(await this.#idsUnder(only ? this.#ownedPrefix(only.owner) : streamNames.workspace("")));
  }

  /** It also clears away the marks that a crash left over. */
  async #unfinished(): Promise<WorkspaceState[]> {
    const marks = unwrap(await this.#storage.list(markPrefixes.unfinished));
    const ids = new Set(marks.map((mark) => mark.split("/")[1] ?? ""));
    const states = (await this.#loadEach([...ids])).filter(({ isUnfinished }) => isUnfinished);
    const current = new Set(states.map(unfinishedMark));
    for (const mark of marks) if (!current.has(mark)) await this.#storage.delete(mark);
    return states;
  }

  #ownedPrefix(owner: string): string {
    return markPrefixes.owned(this.#system.digest(owner).slice(0, 32));
  }

  async countOwnedBy(owner: string): Promise<number> {
    return (await this.#idsUnder(this.#ownedPrefix(owner))).length;
  }

  #marksOf(state: WorkspaceState): string[] {
    const owner = state.created?.labels?.owner;
    return [
      ...(owner === undefined ? [] : [this.#ownedPrefix(owner) + state.id]),
      ...(state.isUnfinished ? [unfinishedMark(state)] : []),
    ];
  }

  /** An id that no workspace has had. */
  freshId(name: string): string {
    return `${name}~${this.#system.randomId(6)}`;
  }

  /** Starts a workspace's stream under a free name. Gives its id, or undefined if another has just taken the name. */
  async create(name: string, first: WorkspaceFact[], given?: string): Promise<string | undefined> {
    const { id: holder, position } = await this.#lookUp(name);
    if ((position > 0 || given) && holder !== null && (await this.load(holder))) return undefined;
    const id = given ?? (position === 0 ? name : this.freshId(name));
    const record = JSON.stringify(id === name ? first : [...first, { type: "named", name }]);
    const state = new WorkspaceState(id);
    for (const fact of first) state.stream.apply(fact);
    const appends = [
      { stream: streamNames.workspace(id), position: 0, record },
      ...(id === name ? [] : [this.#pointing(name, position, id)]),
      ...this.#marksOf(state).map((stream) => ({ stream, position: 0, record: "[null]" })),
    ];
    const stored = await this.#storage.append({ id: this.#system.randomId(12), appends });
    if (!stored.ok && isKind(stored.problem, "position-moved")) return undefined;
    unwrap(stored);
    return id;
  }

  /** The next workspace of that name gets another id, so a process that still has this one open cannot write into it. */
  async free(name: string, id: string): Promise<void> {
    const { id: holder, position } = await this.#lookUp(name);
    if (holder === id)
      unwrap(
        await this.#storage.append({ id: this.#system.randomId(12), appends: [this.#pointing(name, position, null)] }),
      );
    const state = await this.load(id);
    for (const mark of state ? this.#marksOf(state) : []) unwrap(await this.#storage.delete(mark));
  }

  /** Frees one name and takes another, at once. */
  async move(id: string, from: string, to: string): Promise<void> {
    checkName(to);
    const [old, next] = [await this.#lookUp(from), await this.#lookUp(to)];
    if (next.id !== null && (await this.load(next.id)))
      throw refusal(409, "name-taken", `There is already a workspace named ${to}.`);
    const appends = [this.#pointing(from, old.position, null), this.#pointing(to, next.position, id)];
    unwrap(await this.#storage.append({ id: this.#system.randomId(12), appends }));
  }
}
