import type { Cost, Usage } from "../../core/contracts/accounting.ts";
import { problem } from "../../core/contracts/result.ts";
import type { Recording } from "../../core/history/replay.ts";
import { userText } from "../../core/log/sent.ts";
import type { Exchange, ModelLimits, Provider, ProviderFailure } from "../../core/ports/provider.ts";

export { memoryStorage } from "../storage/memory.ts";
export type { Recording };

/** A packet as a model sees it. */
export interface SeenPacket {
  system: string;
  user: string;
}

/** A response's text, or a response in full, or a provider's failure. */
export type ScriptedReply =
  | string
  | { text: string; reasoning?: string; cutOff?: boolean; usage?: Usage; cost?: Cost }
  | { failure: ProviderFailure };

export type Scripted = ScriptedReply | ((packet: SeenPacket, index: number) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedModel extends Provider {
  /** Every packet that it has been sent. */
  readonly packets: SeenPacket[];
}

const UNKNOWN: Cost = { kind: "unknown", reason: "The model is scripted." };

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
      const seen = { system: packet.system.text, user: userText(packet) };
      const index = packets.push(seen) - 1;
      const spent = {
        failure: { kind: "fatal", problem: problem(500, "script-spent", `The script has no reply ${index + 1}.`) },
      } as const;
      const next = typeof script === "function" ? script : (script[index] ?? spent);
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

/** Plays back the model's side of a run, from `engine.recording()` or a digest. The engine, files and commands are real. */
export const replayModel = ({ replies }: Pick<Recording, "replies">, limits?: ModelLimits): ScriptedModel =>
  scriptedModel(replies, { ...limits, name: "recording" });
