// The entry of a worker thread. It runs one script or module at a time.
import { parentPort, workerData } from "node:worker_threads";
import { expose } from "comlink";
import { ok } from "../../core/contracts/result.ts";
import type { Produced } from "../../core/ports/sandbox.ts";
import { watchOver } from "../search/threads/start.ts";
import { endpoint, type Port } from "../threads/channel.ts";
import { timed } from "../threads/timed.ts";
import { tooSlow } from "./faults.ts";
import type { Job, PolicyWorker, Prepare } from "./job.ts";

const load = async (backend: Job["backend"], bytes: Uint8Array): Promise<Prepare> =>
  backend === "wasm" ? (await import("./wasm.ts")).loadModule(bytes) : (await import("./script.ts")).loadScript(bytes);

function serve(port: Port): void {
  const programs = new Map<string, Prepare>();
  let generation = 0;

  function announce(ms: number): void {
    if (workerData === "watched") port.postMessage({ channel: "deadline", data: ms });
  }

  async function run(job: Job): Promise<Produced | undefined> {
    const { digest, backend, bytes, input, bounds } = job;
    if (job.generation !== generation) programs.clear();
    generation = job.generation;
    const key = `${backend} ${digest}`;
    if (bytes) programs.set(key, await load(backend, bytes));
    const ready = await programs.get(key)?.(bounds);
    if (!ready) return undefined;

    let produced: Produced = tooSlow(bounds);
    announce(bounds["wall-time-ms"]);
    const finished = timed(bounds["wall-time-ms"], () => {
      produced = ready(input);
    });
    announce(Number.POSITIVE_INFINITY);
    return finished ? produced : tooSlow(bounds);
  }

  const worker: PolicyWorker = { run: (job) => run(job).then(ok) };
  expose(worker, endpoint(port, "calls"));
}

if (parentPort) serve(parentPort);
else watchOver(new URL(import.meta.url));
