import { FencelineError } from "../../core/contracts/result.ts";
import { deferred } from "../../core/contracts/waiting.ts";
import { unavailable } from "./problems.ts";

/** How many of something are under way, up to a limit. */
export class Tally {
  readonly #what: string;
  readonly #limit: number;
  #count = 0;
  #emptied: ReturnType<typeof deferred<void>> | undefined;

  constructor(what: string, limit: number) {
    this.#what = what;
    this.#limit = limit;
  }

  refuseIfFull(): void {
    if (this.#count >= this.#limit)
      throw new FencelineError(
        unavailable("overloaded", `The server has ${this.#limit} ${this.#what}, which is its limit.`),
      );
  }

  /** Counts one more, until the function that it gives is called. */
  add(): () => void {
    this.#count++;
    return () => {
      if (--this.#count === 0) this.#emptied?.resolve();
    };
  }

  async empty(): Promise<void> {
    while (this.#count > 0) {
      this.#emptied = deferred();
      await this.#emptied.promise;
    }
  }
}
