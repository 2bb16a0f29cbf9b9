// A process for one filter or query, because only the end of a process stops native code on every runtime. The work
// is done in a second thread, which leaves the first free to watch its memory and to notice that the engine has gone.
import { isMainThread, type MessagePort, parentPort, Worker, workerData } from "node:worker_threads";
import { messageOf } from "../../../core/contracts/result.ts";
import { type Job, MOST_MEMORY_MIB, OUT_OF_MEMORY, type Print } from "./job.ts";

const WATCH_MS = 10;

/** `process.exit` would wait for the busy thread. */
const die = (): void => void process.kill(process.pid, "SIGKILL");

function watchOver(job: Job): void {
  const thread = new Worker(new URL(import.meta.url), { workerData: job, execArgv: [] });
  thread.on("message", (message: string | number) => {
    if (typeof message === "number") process.exit(message);
    process.stdout.write(message, () => thread.postMessage("written"));
  });
  thread.on("error", (error) => process.stdout.write(`${messageOf(error)}\n`, () => process.exit(1)));
  const watch = setInterval(() => {
    if (process.memoryUsage.rss() < MOST_MEMORY_MIB * 2 ** 20) return;
    clearInterval(watch);
    process.stdout.write(OUT_OF_MEMORY, die);
  }, WATCH_MS);
}

async function work(job: Job, port: MessagePort): Promise<void> {
  const print: Print = (text) => new Promise((resolve) => port.once("message", () => resolve()).postMessage(text));
  const exitCode =
    job.kind === "jq"
      ? await (await import("./run-jq.ts")).runJq(job, print)
      : await (await import("./run-sql.ts")).runSql(job, print);
  port.postMessage(exitCode);
}

/** The engine keeps this input open for as long as it lives. */
function awaitJob(): void {
  const chunks: Buffer[] = [];
  process.stdin
    .on("end", die)
    .on("error", die)
    .on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      if (chunk.includes("\n")) watchOver(JSON.parse(Buffer.concat(chunks.splice(0)).toString()));
    });
}

if (isMainThread) awaitJob();
else if (parentPort) await work(workerData, parentPort);
