import * as v from "valibot";
import { Emission } from "../journal/facts.ts";
import { type HistorySource, replay, type WorkerId } from "./replay.ts";

/** One response of a model, and whom it answered. */
export const RecordedReply = v.object({
  ...Emission.entries,
  /** The child that it answered, if not the conversation itself. */
  worker: v.optional(v.string()),
  /** What it answered, if a BARE asked. */
  question: v.optional(v.string()),
  /** The budget of its packet. A replay must overflow where the run did, or its turns would have other numbers. */
  budget: v.optional(v.number()),
});
export type RecordedReply = v.InferOutput<typeof RecordedReply>;

/** The model's side of a conversation: what `replayModel` plays back. */
export interface Recording {
  /** The models that wrote the replies. */
  models: string[];
  prompts: string[];
  replies: RecordedReply[];
}

/** Of one conversation and all the workers below it. */
export async function recordingOf(source: HistorySource, { workspace, worker: top }: WorkerId): Promise<Recording> {
  const [models, prompts, replies] = [new Set<string>(), [] as string[], [] as RecordedReply[]];
  for await (const { id, conversation, facts } of replay(source, { workspace })) {
    if (conversation !== top) continue;
    const worker = id.worker === top ? undefined : id.worker;
    let budget: number | undefined;
    for await (const fact of facts) {
      if (fact.type === "prompt" && !worker && !fact.source) prompts.push(fact.text);
      if (fact.type === "packet") budget = fact.budget;
      if (fact.type !== "response" || !fact.emission) continue;
      models.add(fact.route);
      replies.push({ ...fact.emission, worker, question: fact.question, budget });
    }
  }
  return { models: [...models], prompts, replies };
}
