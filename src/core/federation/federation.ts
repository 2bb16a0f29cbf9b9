import { type Result, unwrap } from "../contracts/result.ts";
import type { SectionRow } from "../policy/inspection/entries.ts";
import type { Peers } from "../rooms/peers.ts";
import { type Received, type Reception, receive } from "./answering.ts";
import { Home, type HomePorts } from "./home.ts";
import { Nonces } from "./nonces.ts";
import type { Publication } from "./publication.ts";
import { remotePeers } from "./remote-peers.ts";
import { type Lodgings, type Occupy, Visits } from "./visits.ts";

/** One node among others. */
export class Federation {
  readonly #reception: Reception;

  /** @internal */
  constructor(ports: HomePorts, lodgings: Lodgings) {
    const home = new Home(ports);
    this.#reception = { home, nonces: new Nonces(ports.storage, home.system), visits: new Visits(home, lodgings) };
  }

  /** What this node says of itself, signed. */
  async posture(): Promise<Publication> {
    return unwrap(await this.#reception.home.self()).publication;
  }

  /** Answers a peer's request. `createServer` calls it, and counts each turn against `maxRuns` through `occupy`. */
  receive(request: string, occupy: Occupy = () => () => {}): Promise<Result<Received>> {
    return receive(request, this.#reception, occupy);
  }

  /** @internal */
  peers(scope: string): Peers {
    return remotePeers(this.#reception.home, scope);
  }

  /** @internal */
  comparisons(): Promise<SectionRow[]> {
    const { evaluations, peers } = this.#reception.home;
    return evaluations.rows(peers);
  }
}
