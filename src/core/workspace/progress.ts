import type { Problem } from "../contracts/result.ts";
import { rowAddress } from "../journal/rows.ts";
import { streamAddress } from "../streams/address.ts";
import { asDisplayed } from "../streams/output.ts";
import { channelsOf } from "../streams/streams.ts";
import type { Worker } from "../workers/worker.ts";

/** A command whose output has no row yet. */
export interface CommandProgress {
  /** The address of its output. */
  stream: string;
  /** 102 while it runs. */
  status: number;
  exitCode?: number;
  problem?: Problem;
  /** What it has printed so far. */
  channels: Record<string, string>;
}

/** What a worker's log does not tell yet. */
export interface Progress {
  /** The address of the log's last row. */
  lastRow?: string;
  /** The prompts of the last loop that no turn has taken in. */
  prompts: string[];
  commands: CommandProgress[];
}

export function progressOf({ state, streams }: Worker): Progress {
  const [last, loop] = [state.log.items.at(-1), state.loops.at(-1)];
  // A fork remembers its source's loops as over, with no count of the prompts that they saw.
  const unseen = loop && (!loop.ending || loop.promptsSeen > 0) ? loop.prompts.slice(loop.promptsSeen) : [];
  return {
    lastRow: last && rowAddress(last.row),
    prompts: unseen.map(({ text }) => text),
    commands: [...state.openStreams].map((stream) => {
      const live = streams.get(stream.path);
      const kept = Object.entries(stream.kept ?? {}).map(([channel, text]) => [channel, asDisplayed(text, channel)]);
      const soFar = { status: 102, channels: live ? channelsOf(live) : Object.fromEntries(kept) };
      return { stream: streamAddress(stream), ...(stream.end ?? soFar) };
    }),
  };
}
