import type { Bounds, Produced } from "../../core/ports/sandbox.ts";
import { answer, faulted } from "./faults.ts";
import { PAGE_BYTES, type Prepare, type Ready } from "./job.ts";
import { withLimits } from "./wasm-limits.ts";

interface Abi {
  memory: WebAssembly.Memory;
  alloc(length: number): number;
  /** The answer's address is in the high 32 bits, and its length in the low. */
  decide(pointer: number, length: number): unknown;
}

const EXPORTS = { memory: "memory", alloc: "function", decide: "function" };

function call(module: WebAssembly.Module, input: string, bounds: Bounds): Produced {
  const { memory, alloc, decide } = new WebAssembly.Instance(module).exports as unknown as Abi;
  const offer = new TextEncoder().encode(input);
  const pointer = alloc(offer.length) >>> 0;
  if (pointer + offer.length > memory.buffer.byteLength)
    return faulted("crash", "The module's alloc gave an address with no room for the input.");
  new Uint8Array(memory.buffer).set(offer, pointer);

  const packed = decide(pointer, offer.length);
  if (typeof packed !== "bigint") return faulted("malformed", "The module's decide must return an i64.");
  const start = Number(BigInt.asUintN(32, packed >> 32n));
  const length = Number(BigInt.asUintN(32, packed));
  if (start + length > memory.buffer.byteLength)
    return faulted("malformed", "The module's answer lies outside its memory.");
  return answer(new Uint8Array(memory.buffer, start, length), bounds);
}

/** The module with its memory bounded, or why it cannot be run. */
function compile(bytes: Uint8Array<ArrayBuffer>, pages: number): WebAssembly.Module | string {
  if (!WebAssembly.validate(bytes)) return "The program is not a valid WebAssembly module.";
  const limited = withLimits(bytes, pages);
  if (typeof limited === "string") return limited;
  const module = new WebAssembly.Module(limited);
  if (WebAssembly.Module.imports(module).length > 0) return "The module has imports, and may have none.";
  const exported = WebAssembly.Module.exports(module);
  const missing = Object.entries(EXPORTS).find(
    ([name, kind]) => !exported.some((one) => one.name === name && one.kind === kind),
  );
  return missing ? `The module exports no ${missing[1]} called "${missing[0]}".` : module;
}

/** A module is compiled once for each memory bound, and instantiated for each run. */
export function loadModule(bytes: Uint8Array): Prepare {
  const compiled = new Map<number, WebAssembly.Module | string>();
  return async (bounds): Promise<Ready> => {
    const pages = Math.floor(bounds["memory-bytes"] / PAGE_BYTES);
    const module = compiled.get(pages) ?? compile(new Uint8Array(bytes), pages);
    compiled.set(pages, module);
    return (input) => {
      if (typeof module === "string") return faulted("crash", module);
      try {
        return call(module, input, bounds);
      } catch {
        return faulted("crash", "The module trapped, or ran out of stack.");
      }
    };
  };
}
