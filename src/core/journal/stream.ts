import * as v from "valibot";
import { parseJson } from "../contracts/json.ts";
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

  /** Reads the facts that others have stored since. The caller folds them. */
  async *unread(storage: Pick<Storage, "read">): AsyncGenerator<Fact[]> {
    const from = this.position;
    const records = unwrap(await storage.read(this.name, from));
    // A read that overlapped with this one may have taken some of them meanwhile.
    for (let next = this.position; next < from + records.length; next = this.position) {
      const facts = v.safeParse(v.array(this.#schema), parseJson(records[next - from] ?? ""));
      if (!facts.success) {
        const detail = `Record ${next} of ${this.name} in the database is damaged, or was written by a newer Fenceline.`;
        throw new FencelineError(
          problem(500, "unreadable-journal", detail, { recovery: "Upgrade, or restore a backup." }),
        );
      }
      this.position++;
      yield facts.output;
    }
  }

  async catchUp(storage: Pick<Storage, "read">): Promise<void> {
    for await (const facts of this.unread(storage)) for (const fact of facts) this.apply(fact);
  }
}
