import { waitFor } from "../contracts/waiting.ts";
import { type LiveStream, MINUTE } from "../streams/streams.ts";
import type { LoopContext } from "./context.ts";
import { hasNews } from "./gate.ts";

function pollMs({ poll }: LiveStream, { settings, loop }: LoopContext): number {
  if (poll === undefined || poll < 0) return settings.pollBaseMs * 2 ** Math.min(loop.polls, settings.pollSteps);
  return poll === 0 ? Infinity : Math.max(poll * MINUTE, settings.settleMs);
}

/** Sleeps until there is something to show. News is looked for first, so an ending that raced the park is not lost. */
export async function sleepUntilWoken(context: LoopContext): Promise<void> {
  const { loop, streams, system, settings, signal } = context;
  const polls = streams.live.map((stream) => system.now() + pollMs(stream, context));
  const until = Math.min(loop.parked?.until ?? Infinity, ...polls);
  await context.commit();
  while (!hasNews(context) && streams.live.length > 0 && system.now() < until) {
    if (signal.aborted) return;
    await context.sleep(until - system.now());
  }
  // Results that come close together share one packet.
  if (hasNews(context) && loop.prompts.length === loop.promptsSeen) {
    await waitFor(Promise.all(streams.live.map(({ ended }) => ended)), settings.settleMs, system, signal);
  }
  if (!signal.aborted) context.record({ type: "loop.woke" });
}
