import type { Cost, Usage } from "../../core/contracts/accounting.ts";
import { problem } from "../../core/contracts/result.ts";
import type { RecordedReply, Recording } from "../../core/history/recording.ts";
import { userText } from "../../core/log/sent.ts";
import type { Exchange, ModelLimits, Provider, ProviderFailure } from "../../core/ports/provider.ts";

export { memoryStorage } from "../storage/memory.ts";
export type { Recording };

/** A packet as a model sees it. */
export interface SeenPacket {
  system: string;
  user: string;
  /** Whose turn it is. Absent for the question of a BARE. */
  worker?: string;
}

/** A response's text, or a response in full, or a provider's failure. */
export type ScriptedReply =
  | string
  | { text: string; reasoning?: string; cutOff?: boolean; usage?: Usage; cost?: Cost }
  | { failure: ProviderFailure };

/** One reply of a script, or a function that makes it from the packet and the request's number, from 0. */
export type Scripted = ScriptedReply | ((packet: SeenPacket, index: number) => ScriptedReply | Promise<ScriptedReply>);

/** A provider for tests, which remembers what it was asked. */
export interface ScriptedModel extends Provider {
  /** Every packet that it has been sent. */
  readonly packets: SeenPacket[];
}

const UNKNOWN: Cost = { kind: "unknown", reason: "The model is scripted." };

const runsOut = (wanted: string): ScriptedReply => ({
  failure: { kind: "fatal", problem: problem(500, "script-spent", `The script has no ${wanted}.`) },
});

/** A model that gives the replies of a script in order, or asks one function for each. A script that runs out fails. */
export function scriptedModel(
  script: readonly Scripted[] | Extract<Scripted, (...args: never[]) => unknown>,
  { name = "model", ...limits }: ModelLimits & { name?: string } = {},
): ScriptedModel {
  const packets: SeenPacket[] = [];
  const route = { provider: "scripted", model: name };
  return {
    ...route,
    packets,
    limits: async () => limits,
    async generate({ packet, onDelta }): Promise<Exchange> {
      const worker = packet.log.length > 0 ? /^You are worker:\/\/([\w-]+)/m.exec(packet.tail)?.[1] : undefined;
      const seen = { system: packet.system.text, user: userText(packet), worker };
      const index = packets.push(seen) - 1;
      const next = typeof script === "function" ? script : (script[index] ?? runsOut(`reply ${index + 1}`));
      const given = typeof next === "function" ? await next(seen, index) : next;
      const reply = typeof given === "string" ? { text: given } : given;
      if ("failure" in reply)
        return { outcome: reply.failure, accounting: { ...route, outcome: "error", cost: UNKNOWN } };

      const { text, reasoning = "", cutOff = false, usage, cost = UNKNOWN } = reply;
      if (reasoning) onDelta("reasoning", reasoning);
      if (text) onDelta("text", text);
      return {
        outcome: { kind: "reply", text, reasoning, cutOff },
        accounting: { ...route, outcome: "response", usage, cost },
      };
    },
  };
}

type Replies = Pick<Recording, "replies">;

/**
 * Plays back the model's side of a run, from `engine.recording()` or a digest. The engine, files and commands are real.
 * To resume a replay, give the recording of what has been played as `played`.
 */
export function replayModel({ replies }: Replies, { played }: { played?: Replies } = {}): ScriptedModel {
  const children = new Set(replies.map(({ worker }) => worker));
  const left = new Set(replies);
  const nextFor = ({ worker, question }: Partial<RecordedReply>): RecordedReply | undefined => {
    if (question === undefined) return [...left].find((one) => one.question === undefined && one.worker === worker);
    // Questions run side by side, so they are told apart by their text, and by their order only if that has changed.
    const answers = [...left].filter((one) => one.question !== undefined);
    return answers.find((one) => one.question === question) ?? answers[0];
  };
  const take = (asker: Partial<RecordedReply>): RecordedReply | undefined => {
    const reply = nextFor(asker);
    if (reply) left.delete(reply);
    return reply;
  };
  played?.replies.forEach(take);

  const play = ({ worker, user }: SeenPacket): ScriptedReply =>
    take(worker ? { worker: children.has(worker) ? worker : undefined } : { question: user }) ??
    runsOut(`more replies for ${worker ? `worker://${worker}` : "a BARE"}`);
  return {
    ...scriptedModel(play, { name: "recording" }),
    // With no usage reported and one token kept for the response, this window gives exactly the recorded budget.
    async limits() {
      const budget = nextFor({})?.budget;
      return budget ? { contextWindow: budget + 1, outputLimit: 1 } : {};
    },
  };
}
