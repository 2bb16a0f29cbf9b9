import type { JSX } from "preact";
import type { Outline, Status } from "../api/shapes.ts";

export const STATES: Record<Status["state"], string> = {
  idle: "Idle",
  running: "Working",
  elsewhere: "Working",
  asking: "Needs you",
  parked: "Paused",
  stopped: "Paused",
};

export const endingWord = (status: number): string =>
  status === 200 ? "Done" : status === 499 ? "Cancelled" : "Failed";

/** How a flow, a room or one of their passages stands. */
export function Standing({ state, status }: Pick<Outline, "state" | "status">): JSX.Element {
  const word = status === 202 && state !== "ended" ? STATES[state] : endingWord(status);
  const tone = status === 202 ? state : word.toLowerCase();
  return (
    <span class={`state ${tone}`}>
      <span class={`dot ${tone}`} /> {word}
    </span>
  );
}
