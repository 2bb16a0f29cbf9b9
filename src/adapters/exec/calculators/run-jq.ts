import { loadJq } from "jq-wasm";
import { messageOf } from "../../../core/contracts/result.ts";
import { type JqJob, OUT_OF_MEMORY, type Print } from "./job.ts";

/** Resolves with jq's exit code. This build of it has a file system and variables of its own, none of them the host's. */
export async function runJq({ filter, input, flags }: JqJob, print: Print): Promise<number> {
  const jq = await loadJq();
  try {
    // After `--`, a filter such as `-length` is not taken for options.
    const { stdout, stderr, exitCode } = jq.raw(input, filter, ["-M", ...flags, "--"]);
    for (const text of [stdout, stderr]) if (text) await print(`${text}\n`);
    return exitCode;
  } catch (error) {
    // jq aborts when its heap is full.
    await print(/^Aborted/.test(messageOf(error)) ? OUT_OF_MEMORY : `jq failed: ${messageOf(error)}\n`);
    return 1;
  }
}
