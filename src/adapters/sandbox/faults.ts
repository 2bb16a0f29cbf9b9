import type { Bounds, Fault, Produced } from "../../core/ports/sandbox.ts";

export type Faulted = Extract<Produced, { ok: false }>;

export const faulted = (fault: Fault, detail: string): Faulted => ({ ok: false, fault, detail });

export const tooSlow = (bounds: Bounds): Faulted =>
  faulted("timeout", `The program did not answer within ${bounds["wall-time-ms"]} ms.`);

export const tooLong = (bounds: Bounds): Faulted =>
  faulted("malformed", `The program's answer is longer than ${bounds["output-bytes"]} bytes.`);

/** A program's answer, if it has a size that is allowed. */
export function answer(bytes: Uint8Array, bounds: Bounds): Produced {
  if (bytes.length === 0) return faulted("malformed", "The program gave no answer.");
  return bytes.length > bounds["output-bytes"]
    ? tooLong(bounds)
    : { ok: true, output: new TextDecoder().decode(bytes) };
}
