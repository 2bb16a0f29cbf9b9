import { ok, type Result } from "../contracts/result.ts";
import type { Rules } from "../decisions/governor.ts";
import { transformed } from "../decisions/transforms.ts";
import type { Stage } from "../undertakings/stage.ts";
import { idOf, type Participant } from "./definition.ts";
import type { Turn } from "./record.ts";
import { CHAIR } from "./roles.ts";

/** What `select-transform` calls the room itself: the sender of the question, and the receiver of a peer's turn. No participant can have this name. */
export const THE_ROOM = "(room)";

/** JSON leaves these line breaks as they are. */
const BREAKS = /[\u0085\u2028\u2029]/g;

/** One line, whatever the text holds, so nothing said can pass for another line. */
const lineOf = (value: object): string =>
  JSON.stringify(value).replace(BREAKS, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const acceptable = (turns: readonly Turn[]): Turn[] => turns.filter(({ role }) => role !== CHAIR);

function callOn(listener: Participant, turns: readonly Turn[], round: string): string {
  const call = `You speak as "${idOf(listener)}". This is the room's turn ${turns.length + 1}, in round ${round}.`;
  if (listener.role !== CHAIR) return `${call} Your answer is what the others hear.`;
  const numbers = acceptable(turns).map(({ turn }) => turn);
  return `${call} ${numbers.length > 0 ? `The turns that you may accept: ${numbers.join(", ")}.` : "No turn can be accepted yet."}`;
}

/** Puts what has been said into the prompts of those who speak next. */
export class Hearing {
  readonly #question: string;
  readonly #stage: Stage;
  /** Under one set of rules, policy is asked once for each text and listener. */
  readonly #passed = new WeakMap<Rules, Map<string, string>>();

  constructor(question: string, stage: Stage) {
    this.#question = question;
    this.#stage = stage;
  }

  /** The question is turn 0. */
  async #pass({ turn, speaker, said }: Pick<Turn, "turn" | "speaker" | "said">, listener: Participant) {
    const [{ rules, decide }, to, isHere] = [this.#stage, idOf(listener), listener.node === undefined];
    if (isHere && (speaker === to || speaker === THE_ROOM)) return ok(said);
    const passed = this.#passed.get(rules) ?? new Map<string, string>();
    const known = passed.get(`${turn} ${to}`);
    if (known !== undefined) return ok(known);
    const text = await transformed(said, { direction: isHere ? "local" : "outgoing", from: speaker, to }, decide);
    if (text.ok) this.#passed.set(rules, passed.set(`${turn} ${to}`, text.value));
    return text;
  }

  /** The call comes last, so that one prompt to a participant begins as its previous one did. */
  async #prompt(
    listener: Participant,
    isFirst: boolean,
    turns: readonly Turn[],
    call: string,
  ): Promise<Result<string>> {
    const lines: string[] = [];
    if (isFirst) {
      const question = await this.#pass({ turn: 0, speaker: THE_ROOM, said: this.#question }, listener);
      if (!question.ok) return question;
      lines.push(lineOf({ question: question.value }));
    }
    for (const one of turns) {
      const said = await this.#pass(one, listener);
      if (!said.ok) return said;
      lines.push(lineOf({ turn: one.turn, speaker: one.speaker, role: one.role, said: said.value }));
    }
    return ok([...lines, "", call].join("\n").trimStart());
  }

  forBid(bidder: Participant): Promise<Result<string>> {
    const tools = bidder.mode === "loop" ? " If you win, you can then look at the project's files." : "";
    const call = `You speak as "${idOf(bidder)}". Do not answer the question yet: bid to be the room's ${bidder.role}.${tools}`;
    return this.#prompt(bidder, true, [], call);
  }

  /** A call remembers nothing, and is told everything. A loop is told what has been said since it last spoke. */
  forTurn(listener: Participant, turns: readonly Turn[], round: string): Promise<Result<string>> {
    const heard = listener.mode === "loop" ? turns.findLastIndex(({ speaker }) => speaker === idOf(listener)) + 1 : 0;
    return this.#prompt(listener, heard === 0, turns.slice(heard), callOn(listener, turns, round));
  }
}
