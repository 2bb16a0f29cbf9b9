import { isKind, unwrap } from "../contracts/result.ts";
import { serial } from "../contracts/waiting.ts";
import { RootFact } from "../journal/facts.ts";
import type { PatientStorage } from "../journal/patience.ts";
import { FactStream } from "../journal/stream.ts";
import type { System } from "../ports/system.ts";

/** What the journal keeps for a root. Many processes write it with no lease, so an append that loses is tried again. */
export class RootRecords {
  /** Files that the engine created. They are members although git does not track them. */
  readonly created = new Set<string>();
  /** Commands that run, and web hosts that are read from, without asking. */
  readonly prefixes = new Set<string>();
  readonly hosts = new Set<string>();
  /** Ids by last use, oldest first. */
  readonly workspaces = new Set<string>();
  readonly #stream: FactStream<RootFact>;
  readonly #storage: PatientStorage;
  readonly #system: System;
  readonly #inTurn = serial();

  constructor(stream: string, storage: PatientStorage, system: System) {
    this.#storage = storage;
    this.#system = system;
    this.#stream = new FactStream(stream, RootFact, (fact) => {
      if (fact.type === "created") this.created.add(fact.path);
      else if (fact.type === "removed") this.created.delete(fact.path);
      else if (fact.type === "prefix") this.prefixes[fact.allowed ? "add" : "delete"](fact.prefix);
      else if (fact.type === "host") this.hosts[fact.allowed ? "add" : "delete"](fact.host);
      else {
        this.workspaces.delete(fact.workspace);
        this.workspaces.add(fact.workspace);
      }
    });
  }

  catchUp(): Promise<void> {
    return this.#inTurn(() => this.#stream.catchUp(this.#storage, this.#system));
  }

  append(facts: readonly RootFact[]): Promise<void> {
    return this.#inTurn(async () => {
      while (facts.length > 0) {
        const { name: stream, position } = this.#stream;
        const appends = [{ stream, position, record: JSON.stringify(facts) }];
        const stored = await this.#storage.append({ id: this.#system.randomId(12), appends });
        if (stored.ok) {
          this.#stream.position++;
          return facts.forEach(this.#stream.apply);
        }
        if (!isKind(stored.problem, "position-moved")) unwrap(stored);
        await this.#stream.catchUp(this.#storage, this.#system);
      }
    });
  }
}
