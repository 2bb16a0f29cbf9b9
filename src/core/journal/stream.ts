import * as v from "valibot";
import { parseJson } from "../contracts/json.ts";
import { type Clock, pacer } from "../contracts/pace.ts";
import { FencelineError, problem, unwrap } from "../contracts/result.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";

/** The names of streams, leases and blobs. Workspace and worker names hold no slash. */
export const streamNames = {
  workspace: (name: string): string => `workspace/${name}`,
  worker: (workspace: string, name: string): string => `worker/${workspace}/${name}`,
  name: (name: string): string => `name/${name}`,
  blob: (workspace: string, digest: string): string => `${workspace}/${digest}`,
  root: (path: string): string => `root/${path}`,
  policy: "policy",
  decisions: (workspace: string, part = ""): string => `decisions/${workspace}/${part}`,
};

/** How many records are read at once. Unpacking them is one stretch of work, and fetching them may be a round trip. */
const PAGE = 500;

export const HOUR = 3_600_000;

/** A new stream for the record of policy's decisions. Its name has the hour, so the latest are found without reading any. */
export const auditStream = (workspace: string, system: System): string =>
  streamNames.decisions(workspace, `${Math.floor(system.now() / HOUR)}-${system.randomId(8)}`);

/** A stream of facts and the state that they fold into. Each record is the facts of one commit. */
export class FactStream<Fact> {
  readonly name: string;
  /** How many stored records have been folded. */
  position = 0;
  readonly apply: (fact: Fact) => void;
  readonly #schema: v.GenericSchema<unknown, Fact>;

  constructor(name: string, schema: v.GenericSchema<unknown, Fact>, apply: (fact: Fact) => void) {
    this.name = name;
    this.apply = apply;
    this.#schema = schema;
  }

  /** Reads the facts that others have stored since. The caller folds them. Give a clock if the stream may be long. */
  async *unread(storage: Pick<Storage, "read">, clock?: Clock): AsyncGenerator<Fact[]> {
    const pace = clock && pacer(clock);
    for (let isMore = true; isMore; ) {
      const from = this.position;
      const records = unwrap(await storage.read(this.name, from, PAGE));
      // A read that overlapped with this one may have taken some of them meanwhile.
      while (this.position < from + records.length) {
        const facts = this.#factsIn(records[this.position - from] ?? "");
        this.position++;
        yield facts;
        await pace?.();
      }
      isMore = records.length === PAGE;
    }
  }

  #factsIn(record: string): Fact[] {
    const facts = v.safeParse(v.array(this.#schema), parseJson(record));
    if (facts.success) return facts.output;
    const detail = `Record ${this.position} of ${this.name} in the database is damaged, or was written by a newer Fenceline.`;
    throw new FencelineError(problem(500, "unreadable-journal", detail, { recovery: "Upgrade, or restore a backup." }));
  }

  async catchUp(storage: Pick<Storage, "read">, clock?: Clock): Promise<void> {
    for await (const facts of this.unread(storage, clock)) for (const fact of facts) this.apply(fact);
  }
}
