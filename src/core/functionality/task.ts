import { ok, type Result } from "../contracts/result.ts";
import type { Launcher, StreamIo } from "../ports/executor.ts";

const RESULTS = "results";

/** A launcher for work that gives one JSON value. */
export const jsonTask = (work: (io: StreamIo) => Promise<Result<unknown>>): Launcher => ({
  channels: [RESULTS],
  start: async (io) =>
    ok({
      ended: work(io).then((result) => {
        if (result.ok) io.write(RESULTS, JSON.stringify(result.value, null, 1));
        return { problem: result.ok ? undefined : result.problem };
      }),
    }),
});
