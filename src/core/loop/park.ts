import { type LiveStream, MINUTE } from "../streams/streams.ts";
import type { LoopContext } from "./context.ts";
import { hasNews, hasObligations } from "./gate.ts";

function pollMs({ poll, executor }: LiveStream, { settings, loop }: LoopContext): number {
  // Looking again would not hurry a person.
  if (poll === 0 || (poll === undefined && executor === "question")) return Infinity;
  if (poll === undefined || poll < 0) return settings.pollBaseMs * 2 ** Math.min(loop.polls, settings.pollSteps);
  return Math.max(poll * MINUTE, settings.settleMs);
}

/** Sleeps until there is something to show. News is looked for first, so an ending that raced the park is not lost. */
export async function sleepUntilWoken(context: LoopContext): Promise<void> {
  const { loop, streams, system, settings, signal } = context;
  const sleepWhile = async (waiting: () => boolean, until: number): Promise<void> => {
    while (waiting() && hasObligations(context) && !signal.aborted && system.uptime() < until)
      await context.sleep(until - system.uptime());
  };
  const polls = streams.live.map((stream) => system.uptime() + pollMs(stream, context));
  const horizon = system.uptime() + (loop.parked?.until ?? Infinity) - system.now();
  await context.commit();
  await sleepWhile(() => !hasNews(context), Math.min(horizon, ...polls));
  // Results that come close together share one packet. A prompt is not kept waiting.
  await sleepWhile(
    () => hasNews(context) && loop.prompts.length === loop.promptsSeen,
    system.uptime() + settings.settleMs,
  );
  if (!signal.aborted) context.record({ type: "loop.woke" });
}
