import { existsSync, openSync, readSync } from "node:fs";
import process from "node:process";

const TICK_MS = 4;
const SCHEDULE = "/proc/thread-self/schedstat";

/** Unlike the clock, this leaves out the disk and whatever else the machine is doing. It counts every thread. */
export function processorMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Only Linux tells one thread's time. Elsewhere, a worker's time is taken for the event loop's. */
function threadClock() {
  if (!existsSync(SCHEDULE)) return processorMs;
  const [file, bytes] = [openSync(SCHEDULE), new Uint8Array(64)];
  return () => Number.parseInt(String.fromCharCode(...bytes.subarray(0, readSync(file, bytes, 0, 64, 0))), 10) / 1e6;
}

/** Gives a function that tells, since it was last called, the processor time and the most of it between two ticks. */
export function startMeter() {
  const threadMs = threadClock();
  let [began, ticked, stall] = [processorMs(), threadMs(), 0];
  function tick() {
    const now = threadMs();
    [stall, ticked] = [Math.max(stall, now - ticked), now];
  }
  setInterval(tick, TICK_MS).unref();
  return () => {
    tick();
    const figures = { ms: processorMs() - began, stall };
    [began, stall] = [processorMs(), 0];
    return figures;
  };
}
