import { fork } from "node:child_process";
import { devNull } from "node:os";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { type Failure, messageOf } from "../../../core/contracts/result.ts";
import { codeOf } from "../../system/errors.ts";
import type { Envelope, Port } from "../../threads/channel.ts";
import { crashed, timedOut } from "../problems.ts";

export interface Thread extends Port {
  /** Whether it keeps the process alive. */
  hold(held: boolean): void;
  stop(): void;
}

type Start = (url: URL, onEnd: (failure: Failure) => void) => Thread;

/** A load error's message holds a host path. */
const causeOf = (error: unknown): string => `${codeOf(error) || messageOf(error)}.`;

const startThread: Start = (url, onEnd) => {
  // The host's own flags, such as --input-type, could stop the worker from loading.
  const worker = new Worker(url, { execArgv: [] });
  worker.on("error", (error) => onEnd(crashed(causeOf(error))));
  worker.on("exit", () => onEnd(crashed("its worker ended.")));
  return {
    postMessage: (message) => worker.postMessage(message),
    on: (event, listener) => worker.on(event, listener),
    hold: (held) => (held ? worker.ref() : worker.unref()),
    stop: () => void worker.terminate(),
  };
};

const startProcess: Start = (url, onEnd) => {
  const path = fileURLToPath(url);
  const child = fork(path, [], {
    // Bun would otherwise run what a bunfig.toml in the working folder names.
    cwd: dirname(path),
    execArgv: ["--no-env-file", `--config=${devNull}`],
    env: { BUN_BE_BUN: "1" },
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  child.on("error", (error) => onEnd(crashed(causeOf(error))));
  child.on("exit", () => onEnd(crashed("its worker ended.")));
  child.on("message", ({ channel }: Envelope) => channel === "deadline" && onEnd(timedOut()));
  return {
    postMessage: (message) => child.connected && child.send(message as Envelope),
    on: (event, listener) => child.on(event, listener),
    hold: (held) => (held ? child.ref() : child.unref()),
    stop: () => void child.kill("SIGKILL"),
  };
};

/** Under Bun nothing stops a regular expression in mid-match but the end of its process, so the worker gets its own. */
export const start: Start = process.versions.bun ? startProcess : startThread;

/** How long after a deadline the worker still has to report it by itself. */
const GRACE_MS = 50;

/** The main thread of such a process. It stays free to report a missed deadline, and to end when its parent does. */
export function watchOver(url: URL): void {
  const worker = new Worker(url, { workerData: "watched" });
  const end = () => process.kill(process.pid, "SIGKILL");
  let alarm: NodeJS.Timeout | undefined;
  worker.on("message", (envelope: Envelope) => {
    clearTimeout(envelope.channel === "deadline" ? alarm : undefined);
    if (envelope.channel !== "deadline") process.send?.(envelope);
    else if (Number(envelope.data) < 2 ** 30)
      alarm = setTimeout(() => process.send?.(envelope), Number(envelope.data) + GRACE_MS);
  });
  worker.on("error", end).on("exit", end);
  process.on("message", (envelope) => worker.postMessage(envelope)).on("disconnect", end);
}
