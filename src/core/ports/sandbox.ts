/** Code from a policy package. */
export interface Program {
  /** Stands for `bytes`, so that what is made of them can be kept. */
  digest: string;
  bytes: Uint8Array;
  /**
   * `script`: JavaScript that defines `decide(offer)`. `wasm`: a module with no imports. `evidence`: a program that
   * `interpreter` runs as a process, which answers each line of its input with one line.
   */
  backend: "script" | "wasm" | "evidence";
  interpreter?: string;
}

/** What one run may use. The time does not include starting the backend. */
export interface Bounds {
  "wall-time-ms": number;
  "output-bytes": number;
  "memory-bytes": number;
  /** Steps of a script, so that the same script and input always end the same way. */
  fuel: number;
}

/** `timeout` is for time or fuel, `malformed` for too much output or none, `unavailable` for a backend that is missing. */
export type Fault = "timeout" | "crash" | "malformed" | "unavailable";

/** `detail` is the sandbox's own words: what a program prints or throws may repeat its input. */
export type Produced = { ok: true; output: string } | { ok: false; fault: Fault; detail: string };

/** Runs policy code, from JSON text to JSON text. It never throws, and never holds the event loop. */
export interface Sandbox {
  /** A script or a module starts afresh each time, with no clock, randomness or I/O. */
  run(program: Program, input: string, bounds: Bounds): Promise<Produced>;
  /** Stops every process, and forgets every program, that is not among these. */
  retain(digests: readonly string[]): Promise<void>;
}
