import { done, type Failure, ok, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import { type Limits, leastOf } from "../undertakings/budget.ts";
import type { Stage } from "../undertakings/stage.ts";
import { idOf, type Participant } from "./definition.ts";
import type { Cue, JoinRequest, Peers, Spoken } from "./peers.ts";
import type { Opened, PeerJoined } from "./record.ts";

const NO_PEERS = refuse("room/no-peers", "The room has a participant on another node, and this engine has no peers.", {
  boundary: "room-join",
  axis: "node",
  recovery: "Configure the peer, or take `node` off the participant.",
});

/** `passage` would say that one of this node's own loops had failed for good. */
const theirs = ({ problem: { passage: _passage, ...problem } }: Failure, peer: string): Failure => ({
  ok: false,
  problem: { ...problem, peer },
});

/** The other nodes of one room. */
export class Guests {
  readonly #stage: Stage;
  readonly #peers: Peers | undefined;
  readonly #requests = new Map<string, JoinRequest>();
  #joined = false;

  constructor(name: string, seated: readonly Participant[], opened: Opened, stage: Stage, peers: Peers | undefined) {
    this.#stage = stage;
    this.#peers = peers;
    const { seats, limits, expiresAt } = opened;
    for (const node of new Set(seated.flatMap((one) => one.node ?? []))) {
      const ids = seated.filter((one) => one.node === node).map(idOf);
      const all = seats.flatMap(({ participant, entries }) => (ids.includes(participant) ? entries : []));
      const entries = [...new Map(all.map((binding) => [binding.digest, binding])).values()];
      this.#requests.set(node, { room: stage.id, name, entries, limits, expiresAt });
      this.#obey(stage.settled(`peer/${node}`));
    }
  }

  #obey(joined: PeerJoined | undefined): void {
    if (joined) this.#stage.narrow(joined.limits, `peer:${joined.peer}`);
  }

  /** Every peer agrees, or nobody speaks. A resumed room asks again, since trust or limits may have changed. */
  async join(): Promise<Result<void>> {
    const [stage, peers] = [this.#stage, this.#peers];
    if (this.#joined || this.#requests.size === 0) return done;
    if (!peers) return NO_PEERS;
    await stage.commit();
    const answers = await Promise.all(
      [...this.#requests].map(async ([peer, request]) => {
        const joined = await peers.join(peer, request, stage.signal);
        return joined.ok ? ok<PeerJoined>({ is: "joined", peer, ...joined.value }) : theirs(joined, peer);
      }),
    );
    // One that has said no settles the matter, whoever else could not be reached.
    const failures = answers.filter((answer) => !answer.ok);
    const failure = failures.find(({ problem }) => problem.status !== 503) ?? failures[0];
    if (failure) return failure;
    for (const answer of answers.filter((one) => one.ok)) {
      await stage.settle(`peer/${answer.value.peer}`, () => answer);
      this.#obey(answer.value);
    }
    this.#joined = true;
    return done;
  }

  async speak(peer: string, cue: Cue, own: Limits): Promise<Result<Spoken>> {
    const stage = this.#stage;
    const left = stage.remainder();
    if (!left.ok) return left;
    if (!this.#peers) return NO_PEERS;
    await stage.commit();
    const request = { ...cue, room: stage.id, limits: leastOf(left.value, own) };
    const spoken = await this.#peers.speak(peer, request, stage.signal);
    if (!spoken.ok) return theirs(spoken, peer);
    stage.chargeElsewhere(cue.key, spoken.value.charge);
    return spoken;
  }
}
