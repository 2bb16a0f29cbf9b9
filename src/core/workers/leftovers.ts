import { lostRequest } from "../accounting/bill.ts";
import { problem } from "../contracts/result.ts";
import { asking, QUESTION } from "../functionality/question.ts";
import type { Loop } from "../state/loop.ts";
import { asDisplayed } from "../streams/output.ts";
import type { Worker } from "./worker.ts";

/** Settles what a process that died left in flight. A command is never run again, since nobody knows how far it got. */
export async function settleLeftovers(worker: Worker, loop: Loop): Promise<void> {
  const { state, streams, session } = worker;
  const lost = problem(500, "interrupted", "The engine stopped while this was running, so its outcome is not known.");
  for (const { route, aside } of loop.unanswered) {
    worker.record({ type: "response", route, aside, accounting: lostRequest(route, lost.detail), problem: lost });
  }
  for (const stream of [...state.openStreams].filter(({ end, path }) => !end && !streams.get(path))) {
    const { path, executor, remains, kept = {} } = stream;
    const question =
      executor === QUESTION ? [...state.questions.values()].find((asked) => asked.path === path) : undefined;
    if (question) streams.start(stream, asking(question.interaction), "open");
    else {
      if (remains) await session.services.root.kit.executors.find(({ name }) => name === executor)?.reap?.(remains);
      const texts = Object.entries("stderr" in kept ? { stdout: "", ...kept } : kept);
      const channels = Object.fromEntries(texts.map(([channel, text]) => [channel, asDisplayed(text, channel)]));
      worker.record({ type: "stream.ended", path, end: { status: 500, problem: lost, channels } });
    }
  }
}
