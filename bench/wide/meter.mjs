import process from "node:process";

/** Unlike the clock, this leaves out the disk and whatever else the machine is doing. It counts every thread. */
export function processorMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
