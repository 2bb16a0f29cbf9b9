import { wordsOf } from "../authority/prefixes.ts";
import type { RootRecords } from "../checkout/root.ts";
import { FencelineError, problem } from "../contracts/result.ts";

/** What the user has said yes to for good. It belongs to the root, so it outlives a conversation. */
export class Allowances {
  readonly #records: RootRecords;

  /** @internal */
  constructor(records: RootRecords) {
    this.#records = records;
  }

  /** Command prefixes that run without asking, and web hosts that are read from without asking. */
  async list(): Promise<{ commands: string[]; hosts: string[] }> {
    await this.#records.catchUp();
    return { commands: [...this.#records.prefixes], hosts: [...this.#records.hosts] };
  }

  /** Lets `sh` run, without asking, any single command whose words start with these. */
  async allow(prefix: string): Promise<void> {
    if (!wordsOf(prefix)) {
      const recovery =
        "Give the first words of one command, such as `npm test`, with no operators, variables or globs.";
      throw new FencelineError(
        problem(400, "bad-prefix", `${JSON.stringify(prefix)} cannot be a command prefix.`, { recovery }),
      );
    }
    await this.#records.append([{ type: "prefix", prefix: prefix.trim(), allowed: true }]);
  }

  /** Takes back a command prefix or a host, at once and in every process. */
  async revoke(allowance: string): Promise<void> {
    const { commands, hosts } = await this.list();
    const prefixes = commands.filter((prefix) => wordsOf(prefix)?.join("\0") === wordsOf(allowance)?.join("\0"));
    if (prefixes.length === 0 && !hosts.includes(allowance)) {
      throw new FencelineError(
        problem(404, "not-allowed", `${JSON.stringify(allowance)} is not among what is allowed.`),
      );
    }
    await this.#records.append([
      ...prefixes.map((prefix) => ({ type: "prefix", prefix, allowed: false }) as const),
      ...hosts.filter((host) => host === allowance).map((host) => ({ type: "host", host, allowed: false }) as const),
    ]);
  }
}
