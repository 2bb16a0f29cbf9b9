import { fileURLToPath } from "node:url";
import { ok, problem } from "../../../core/contracts/result.ts";
import type { Launcher } from "../../../core/ports/executor.ts";
import type { ExecutorOptions } from "../options.ts";
import { onThisRuntime } from "../processes/command-line.ts";
import { launch } from "../processes/launch.ts";
import type { Sandbox } from "../sandbox/index.ts";
import type { Job } from "./job.ts";

/** Does a job in a process of its own, which ends by itself if the engine does. */
export const calculation = (
  job: Job,
  { workerUrl, root, killGraceMs }: ExecutorOptions,
  sandbox?: Sandbox,
): Launcher => ({
  channels: ["results"],
  async start(io) {
    const heard = new Set<string>();
    const run = await launch({
      line() {
        const line = onThisRuntime(fileURLToPath(workerUrl));
        // ATTACH takes a path from the working folder.
        return sandbox ? { ...line, cwd: root } : line;
      },
      sandbox,
      input: `${JSON.stringify(job)}\n`,
      keepsInputOpen: true,
      killGraceMs,
      signal: io.signal,
      onOutput(channel, text) {
        heard.add(channel);
        // What the runtime and the libraries print for themselves is full of the host's paths.
        if (channel === "stdout") io.write("results", text);
      },
    });
    if (!run.ok) return run;
    const ended = run.value.ended.then((end) => {
      if (end.exitCode === 0 || heard.has("stdout") || !heard.has("stderr")) return end;
      const recovery = "Check that Fenceline is built and installed whole.";
      return {
        ...end,
        problem: problem(500, "calculator-failed", `The process for ${job.kind} crashed.`, { recovery }),
      };
    });
    return ok({ ...run.value, ended, send: undefined });
  },
});
