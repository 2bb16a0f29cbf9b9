import type { ServerEvent } from "./shapes.ts";

const KEPT_CHARS = 4_000;

/** What the model is writing now. No journal has it yet, so it is all that the console takes from events as they are. */
export interface Draft {
  reasoning?: string;
  text?: string;
  /** What the engine last remarked on, such as a provider's back-off. */
  notice?: string;
  /** Its response is over. It stays on show until the rows that it led to have been read. */
  isSpent?: boolean;
}

function extended(draft: Draft, part: "reasoning" | "text", more = ""): Draft {
  const { notice: _notice, ...current } = draft.isSpent ? ({} as Draft) : draft;
  return { ...current, [part]: ((current[part] ?? "") + more).slice(-KEPT_CHARS) };
}

/** The draft of `worker` after an event. Only a thread's own worker has its steps and its reasoning told. */
export function draftAfter(draft: Draft, event: ServerEvent, worker: string, thread: string): Draft {
  if (event.type === "CUSTOM" && event.value.worker === worker) {
    if (event.name === "plurnk.text") return extended(draft, "text", event.value.text);
    if (event.name === "plurnk.row") return { ...draft, isSpent: true };
    if (event.name === "plurnk.notice") return { notice: event.value.notice?.message };
  }
  if (worker !== thread) return draft;
  if (event.type === "REASONING_MESSAGE_CONTENT") return extended(draft, "reasoning", event.delta);
  return event.type === "STEP_STARTED" || event.type === "REASONING_START" ? { ...draft, isSpent: true } : draft;
}
