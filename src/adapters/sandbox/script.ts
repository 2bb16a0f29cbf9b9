import variant from "@jitl/quickjs-wasmfile-release-sync";
import {
  type ContextEvalOptions,
  DefaultIntrinsics,
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
  type QuickJSWASMModule,
  Scope,
} from "quickjs-emscripten-core";
import type { Bounds, Produced } from "../../core/ports/sandbox.ts";
import { answer, faulted } from "./faults.ts";
import { PAGE_BYTES, type Prepare } from "./job.ts";

/** QuickJS asks whether to stop once in this many calls and turns of a loop. */
const STEPS_A_POLL = 10_000;
const STACK_BYTES = 128 * 1024;

/** This build of QuickJS starts with 16 MiB, and its own stack and data take under 6 MiB of them. */
const FIRST_PAGES = 256;
const OWN_PAGES = 96;
const MOST_PAGES = 32_768;

/** Runs before the script, which could replace what this uses. It gives nothing for an answer that is not JSON. */
const CALLER = `delete Math.random;
((parse, stringify, Promise) => (decide, input) => {
  const value = decide(parse(input));
  return value instanceof Promise ? undefined : stringify(value);
})(JSON.parse, JSON.stringify, Promise)`;

const THREW = faulted("crash", "The script threw, or ran out of memory or stack.");

interface Engine {
  quickjs: QuickJSWASMModule;
  pages: number;
}

/** An engine whose last run ended well. One that was cut short or filled up may be in any state, and is never used again. */
let sound: Engine | undefined;

/** The script's `decide`, or its default export. Undefined if it does not load. */
function entryOf(context: QuickJSContext, scope: Scope, source: string): QuickJSHandle | undefined {
  const evaluate = (code: string, options: ContextEvalOptions) =>
    scope.manage(context.evalCode(code, "policy.js", options));
  const isModule = evaluate(source, { type: "global", compileOnly: true }).error !== undefined;
  const loaded = isModule
    ? evaluate(source, { type: "module" })
    : evaluate(`${source}\n;({ decide: typeof decide === "function" && decide })`, { type: "global" });
  if (loaded.error) return undefined;
  const exported = ["default", "decide"].map((name) => scope.manage(context.getProp(loaded.value, name)));
  return exported.find((one) => context.typeof(one) === "function") ?? context.undefined;
}

function decide(context: QuickJSContext, scope: Scope, source: string, input: string, bounds: Bounds): Produced {
  const caller = scope.manage(context.evalCode(CALLER, "caller.js", { type: "global" }).unwrap());
  const entry = entryOf(context, scope, source);
  if (!entry) return faulted("crash", "The script has a syntax error or an import, or threw as it loaded.");
  if (context.typeof(entry) !== "function")
    return faulted("crash", "The script has no function called decide, and exports no default function.");
  const offer = scope.manage(context.newString(input));
  const called = scope.manage(context.callFunction(caller, context.undefined, entry, offer));
  if (called.error) return THREW;
  const text = called.value;
  if (context.typeof(text) !== "string")
    return faulted("malformed", "The script returned nothing, or a promise. It must return a JSON value.");
  return answer(Buffer.from(context.getString(text)), bounds);
}

function run(engine: Engine, source: string, input: string, bounds: Bounds): Produced {
  sound = undefined;
  let polls = 0;
  // The first poll comes before any step.
  const isSpent = (): boolean => (polls - 1) * STEPS_A_POLL >= bounds.fuel;
  let produced: Produced;
  try {
    produced = Scope.withScope((scope) => {
      const runtime = scope.manage(engine.quickjs.newRuntime());
      const context = scope.manage(runtime.newContext({ intrinsics: { ...DefaultIntrinsics, Date: false } }));
      runtime.setMemoryLimit(bounds["memory-bytes"]);
      runtime.setMaxStackSize(STACK_BYTES);
      runtime.setInterruptHandler(() => {
        polls += 1;
        return isSpent();
      });
      return decide(context, scope, source, input, bounds);
    });
    if (produced.ok) sound = engine;
  } catch {
    produced = THREW;
  }
  return isSpent() ? faulted("timeout", `The script used all its fuel of ${bounds.fuel} steps.`) : produced;
}

/** QuickJS's own limit misses most of what it allocates in this build, so the memory that it runs in has one too. */
async function startEngine(pages: number): Promise<Engine> {
  const wasmMemory = new WebAssembly.Memory({ initial: FIRST_PAGES, maximum: Math.max(FIRST_PAGES, pages) });
  // Left alone, it prints to the host's terminal when it aborts.
  const emscriptenModule = { wasmMemory, printErr() {} };
  const quickjs = await newQuickJSWASMModuleFromVariant(
    newVariant(variant as unknown as QuickJSSyncVariant, { emscriptenModule }),
  );
  // It cannot start any smaller, so what is above a low bound is taken up for good.
  if (pages < FIRST_PAGES)
    quickjs.newContext().evalCode(`var ballast = new ArrayBuffer(${(FIRST_PAGES - pages) * PAGE_BYTES})`);
  // Its functions are compiled when first called, which should not be on a script's time.
  quickjs.evalCode(`${CALLER}((offer) => offer, "[]")`);
  return { quickjs, pages };
}

export function loadScript(bytes: Uint8Array): Prepare {
  const source = new TextDecoder().decode(bytes);
  return async (bounds) => {
    const pages = Math.min(MOST_PAGES, OWN_PAGES + Math.ceil(bounds["memory-bytes"] / PAGE_BYTES));
    const engine = sound?.pages === pages ? sound : await startEngine(pages);
    return (input) => run(engine, source, input, bounds);
  };
}
