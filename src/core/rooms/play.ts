import { fail, ok, type Result } from "../contracts/result.ts";
import { transformed } from "../decisions/transforms.ts";
import type { PolicyNode } from "../policy/node.ts";
import { plural } from "../text/characters.ts";
import type { Stage } from "../undertakings/stage.ts";
import { Bid, readAnswer, Verdict } from "./answers.ts";
import { award } from "./bids.ts";
import { Charter } from "./charter.ts";
import { candidateOf, type Definition, idOf, type Participant } from "./definition.ts";
import { Guests } from "./guests.ts";
import { acceptable, Hearing, THE_ROOM } from "./hearing.ts";
import { openRoom } from "./opening.ts";
import type { Peers } from "./peers.ts";
import type { BidMade, Floor, RoomDetails, Turn } from "./record.ts";
import { CHAIR } from "./roles.ts";
import { Voices } from "./voices.ts";

/** All that a room follows from. `generation` is that of the package that carried it. */
export interface Subject {
  room: Definition;
  question: string;
  generation?: number;
}

type Outcome = Result<{ content: string; details: RoomDetails }>;

/** A room that has opened. All that it does follows from the journal, so resuming is holding it again. */
class Sitting {
  readonly #room: Definition;
  readonly #stage: Stage;
  readonly #charter: Charter;
  readonly #voices: Voices;
  readonly #hearing: Hearing;
  readonly #turns: Turn[] = [];

  constructor({ room, question }: Subject, stage: Stage, charter: Charter, voices: Voices) {
    this.#room = room;
    this.#stage = stage;
    this.#charter = charter;
    this.#voices = voices;
    this.#hearing = new Hearing(question, stage);
  }

  async hold(seated: readonly Participant[]): Promise<Outcome> {
    const speakers = await this.#lessOutbid(seated);
    if (!speakers.ok) return speakers;
    const rounds = this.#room["rounds/max"];
    for (let round = 1; round <= rounds; round++) {
      const outcome = await this.#round(round, speakers.value);
      if (outcome) return outcome;
    }
    return fail(422, "no-accepted-answer", `The chair accepted no answer in ${plural(rounds, "round")}.`, {
      recovery: "Read what the chair asked for, then narrow the question or raise rounds/max.",
    });
  }

  async #lessOutbid(seated: readonly Participant[]): Promise<Result<readonly Participant[]>> {
    const contested = this.#room["bids/role"];
    if (contested === undefined) return ok(seated);
    const bids: [Participant, BidMade][] = [];
    for (const bidder of seated.filter(({ role }) => role === contested)) {
      const bid = await this.#voices.hear(bidder, {
        key: `bid/${idOf(bidder)}`,
        wants: "bid",
        prompt: () => this.#hearing.forBid(bidder),
        async read(content) {
          const read = await readAnswer(content, Bid, idOf(bidder));
          return read.ok ? ok({ is: "bid" as const, ...read.value }) : read;
        },
      });
      if (!bid.ok) return bid;
      bids.push([bidder, bid.value]);
    }
    const awarded = await this.#stage.settle("award", () => {
      const left = this.#stage.remainder();
      return left.ok ? award(bids, Number(left.value.maxCostUsd ?? Infinity), this.#charter) : left;
    });
    if (!awarded.ok) return awarded;
    this.#charter.bind(awarded.value.generations);
    return ok(seated.filter((one) => one.role !== contested || idOf(one) === awarded.value.winner));
  }

  /** Each speaks at most once. Undefined if the room goes on. */
  async #round(round: number, speakers: readonly Participant[]): Promise<Outcome | undefined> {
    for (let eligible = speakers; eligible.length > 0; ) {
      const floor = await this.#stage.settle(`floor/${round}/${this.#turns.length + 1}`, () =>
        this.#floor(round, eligible),
      );
      if (!floor.ok) return floor;
      this.#charter.bind(floor.value.generations);
      const speaker = eligible.find((one) => idOf(one) === floor.value.order[0]);
      if (!speaker) break;

      const spoken = await this.#turn(speaker, floor.value);
      if (!spoken.ok) return spoken;
      this.#turns.push(spoken.value);
      const answer = this.#turns.find(({ turn }) => turn === spoken.value.accepts);
      if (answer) return ok({ content: answer.said, details: this.#detailsOf(answer, spoken.value) });
      eligible = eligible.filter((one) => one !== speaker);
    }
    return undefined;
  }

  async #floor(round: number, eligible: readonly Participant[]): Promise<Result<Floor>> {
    const [turns, turn] = [this.#turns, this.#turns.length + 1];
    const candidates = eligible.map((one) => ({
      ...candidateOf(one),
      "turns-taken": turns.filter(({ speaker }) => speaker === idOf(one)).length,
      "spoke-last": turns.at(-1)?.speaker === idOf(one),
    }));
    const asked = await this.#charter.ask("select-turn-order", { candidates, context: { round, turn } });
    if (!asked.ok) return asked;
    const { outcome, ruling } = asked.value;
    const order = outcome?.["candidate/ids"] ?? eligible.map(idOf);
    return ok({ is: "floor", round, turn, order, ruling, generations: this.#charter.generations });
  }

  #turn(speaker: Participant, { round, turn }: Floor): Promise<Result<Turn>> {
    const [from, isChair] = [idOf(speaker), speaker.role === CHAIR];
    return this.#voices.hear(speaker, {
      key: `turn/${turn}`,
      wants: isChair ? "verdict" : "remark",
      prompt: () => this.#hearing.forTurn(speaker, this.#turns, `${round} of ${this.#room["rounds/max"]}`),
      read: async (content) => {
        const verdict = isChair ? await readAnswer(content, Verdict, from) : ok({ say: content, accept: null });
        if (!verdict.ok) return verdict;
        const { say, accept } = verdict.value;
        const arrival = { direction: "incoming", from, to: THE_ROOM } as const;
        const said = speaker.node === undefined ? ok(say) : await transformed(say, arrival, this.#stage.decide);
        const accepts = acceptable(this.#turns).find((earlier) => earlier.turn === accept)?.turn;
        return said.ok ? ok({ is: "turn" as const, round, turn, said: said.value, accepts }) : said;
      },
    });
  }

  #detailsOf({ turn, speaker }: Turn, verdict: Turn): RoomDetails {
    const accepted = { turn, speaker, by: verdict.speaker, at: verdict.turn };
    return { accepted, speakers: this.#turns.map((one) => one.speaker), rounds: verdict.round };
  }
}

/** Holds a room until its chair accepts an answer, or it can go no further. */
export async function holdRoom(subject: Subject, stage: Stage, node: PolicyNode, peers?: Peers): Promise<Outcome> {
  const { room, generation = 0 } = subject;
  const charter = new Charter(room["room/id"], stage, node);
  if (generation > 0) charter.bind([generation]);
  const opened = await stage.settle("opened", () => openRoom(room, stage, charter));
  if (!opened.ok) return opened;
  charter.open(opened.value);

  const seated = room.participants.filter((one) => opened.value.seats.some((seat) => seat.participant === idOf(one)));
  const guests = new Guests(room["room/id"], seated, opened.value, stage, peers);
  return new Sitting(subject, stage, charter, new Voices(stage, charter, guests)).hold(seated);
}
