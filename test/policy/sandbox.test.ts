import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, describe, expect, test } from "vitest";
import { onThisRuntime } from "../../src/adapters/exec/processes/command-line.ts";
import { statusOf } from "../../src/adapters/exec/processes/group.ts";
import { policySandbox } from "../../src/adapters/sandbox/index.ts";
import { attempt } from "../../src/adapters/system/errors.ts";
import type { Bounds, Produced, Program } from "../../src/core/ports/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { answering, assemble, deciding, spinning, trapping } from "../support/wasm.ts";

const MIB = 2 ** 20;
const BOUNDS: Bounds = { "wall-time-ms": 20_000, "output-bytes": 1000, "memory-bytes": 16 * MIB, fuel: 1_000_000 };
const BRIEF = { "wall-time-ms": 100, fuel: 1e15 };
const OFFER = '{"name":"żółw 🐢"}';

const workerUrl = new URL("../../dist/policy-worker.js", import.meta.url);
const env = { PATH: process.env.PATH, OPENAI_API_KEY: "key", FENCELINE_TOKEN: "token" };
const sandbox = policySandbox({ workerUrl, env });
afterAll(() => sandbox.retain([]));

function programOf(backend: Program["backend"], content: string | Uint8Array, interpreter?: string): Program {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  return { backend, bytes, interpreter, digest: createHash("sha256").update(bytes).digest("hex") };
}
const script = (source: string) => programOf("script", source);
const body = (code: string) => `function decide(offer) { ${code} }`;
const wasm = (bytes: Uint8Array) => programOf("wasm", bytes);
const shell = (source: string) => programOf("evidence", source, "sh");

const told = (produced: Produced) => (produced.ok ? produced.output : `${produced.fault}: ${produced.detail}`);
const run = async (program: Program, bounds: Partial<Bounds> = {}, input = OFFER) =>
  told(await sandbox.run(program, input, { ...BOUNDS, ...bounds }));
const hasEnded = (pid: number) => statusOf(pid)?.dead ?? !attempt(() => process.kill(pid, 0));

describe("a script", () => {
  // biome-ignore format: a table
  test.each([
    ["is a plain function", body("return offer"), OFFER],
    ["is a constant", "const decide = () => 1 // one", "1"],
    ["is a default export", "const n = 2;\nexport default function () { return n }", "2"],
    ["is a named export", "export const decide = () => null", "null"],
    ["has a BOM and CRLF", "\uFEFFfunction decide() {\r\n  return 3\r\n}\r\n", "3"],
    ["keeps nothing between runs", body("return globalThis.runs = (globalThis.runs ?? 0) + 1"), "1"],
    ["has no clock, randomness or I/O", body("return [Math.random, ...'Date performance process fetch require console setTimeout std os'.split(' ').map((name) => globalThis[name])].filter(Boolean)"), "[]"],
    ["may use most of its memory", body("return Array.from({ length: 12 }, () => new Uint8Array(2 ** 20)).length"), "12"],
    ["may recurse", "const depth = (n) => n && 1 + depth(n - 1), decide = () => depth(200)", "200"],
  ])("%s", async (_, source, output) => {
    expect([await run(script(source)), await run(script(source))]).toEqual([output, output]);
  });

  // biome-ignore format: a table
  test.each<[string, string, RegExp, Partial<Bounds>?]>([
    ["does not parse", "function decide( {", /^crash: .*syntax/],
    ["imports", "import fs from 'node:fs'; export default () => 1", /^crash: .*import/],
    ["has no entry", "const other = 1", /^crash: .*no function called decide/],
    ["throws its input", body("throw new Error(offer.name)"), /^crash: The script threw, or ran out of memory or stack.$/],
    ["returns nothing", body(""), /^malformed: .*nothing/],
    ["returns a promise", "async function decide() { return 1 }", /^malformed: .*promise/],
    ["returns too many bytes", body("return 'ż'.repeat(500)"), /^malformed: .*1000 bytes/],
    ["loops", body("for (;;) try { for (;;); } catch {}"), /^timeout: .*fuel/],
    ["loops as it loads", "for (;;);", /^timeout: .*fuel/],
    ["loops inside a promise", body("new Promise(() => { for (;;); }); return 1"), /^timeout: .*fuel/],
    ["backtracks", body("return /(a+)+b/.test('a'.repeat(50))"), /^timeout: .*fuel/],
    ["outlasts its time", body("for (;;);"), /^timeout: .*100 ms/, BRIEF],
    ["recurses without end", body("return decide(offer) + 1"), /^crash: .*stack/],
    ["nests without end", body("return JSON.parse('['.repeat(1e6))"), /^crash: .*stack/],
    ["takes too much at once", body("return new Uint8Array(2 ** 25).length"), /^crash: .*memory/],
    ["passes a low bound in pieces", body("return Array.from({ length: 4 }, () => new Uint8Array(2 ** 20)).length"), /^crash: .*memory/, { "memory-bytes": 2 * MIB }],
    ["takes too much in pieces", body("return Array.from({ length: 20 }, () => new Uint8Array(2 ** 20)).length"), /^crash: .*memory/],
  ])("that %s fails, and the next one runs", async (_, source, fault, bounds) => {
    expect(await run(script(source), bounds)).toMatch(fault);
    expect(await run(script(body("return offer")))).toBe(OFFER);
  });
});

describe("a module", () => {
  const ECHO =
    "(i64.or (i64.shl (i64.extend_i32_u (local.get $pointer)) (i64.const 32)) (i64.extend_i32_u (local.get $length)))";
  const digit = (value: string) => `(i32.store8 (i32.const 0) (i32.add (i32.const 48) ${value})) (i64.const 1)`;
  const GROW = `(loop (br_if 0 (i32.ge_s (memory.grow (i32.const 1)) (i32.const 0)))) ${digit("(memory.size)")}`;

  // biome-ignore format: a table
  test.each([
    ["reads its input", deciding(ECHO), OFFER],
    ["answers from its data", answering('{"a":"\\"é"}'), '{"a":"\\"é"}'],
    ["keeps nothing between runs", deciding(digit("(i32.load8_u (i32.const 0))")), "0"],
    ["with no maximum grows to the bound", deciding(GROW), "5"],
    ["with a higher maximum grows to the bound", deciding(GROW, "", "1 1000"), "5"],
    ["keeps a lower maximum", deciding(GROW, "", "1 3"), "3"],
    ["cannot grow a huge table", deciding(digit("(i32.eq (i32.const -1) (table.grow 0 (ref.null func) (i32.const 70000)))"), "(table 1 funcref)"), "1"],
  ])("%s", async (_, bytes, output) => {
    const once = () => run(wasm(bytes), { "memory-bytes": 5 * 65_536 });
    expect([await once(), await once()]).toEqual([output, output]);
  });

  // biome-ignore format: a table
  test.each<[string, Uint8Array, RegExp, Partial<Bounds>?]>([
    ["is cut short", trapping().slice(0, -3), /^crash: .*not a valid/],
    ["imports", deciding(ECHO, '(import "env" "now" (func))'), /^crash: .*imports/],
    ["lacks an export", assemble('(module (memory (export "memory") 1))'), /^crash: .*"alloc"/],
    ["starts too large", deciding(ECHO, "", "257"), /^crash: .*257 pages/],
    ["has a second memory", deciding(ECHO, "(memory 1)"), /^crash: .*(one memory|not a valid)/],
    ["shares its memory", deciding(ECHO, "", "1 1 shared"), /^crash: .*(shared|not a valid)/],
    ["uses exceptions", deciding(ECHO, "(tag)"), /^crash: .*exceptions/],
    ["has no room for its input", deciding(ECHO, "", "0"), /^crash: .*no room/],
    ["traps", trapping(), /^crash: .*trapped/],
    ["recurses without end", deciding("(call $again) (unreachable)", "(func $again (call $again))"), /^crash: .*stack/],
    ["answers nothing", answering(""), /^malformed: .*no answer/],
    ["answers too much", answering("1".repeat(1001)), /^malformed: .*1000 bytes/],
    ["points outside its memory", deciding("(i64.const -1)"), /^malformed: .*outside/],
    ["spins", spinning(), /^timeout: .*100 ms/, BRIEF],
    ["spins as it starts", deciding(ECHO, "(func $spin (loop (br 0))) (start $spin)"), /^timeout/, BRIEF],
  ])("that %s fails, and the next one runs", async (_, bytes, fault, bounds) => {
    expect(await run(wasm(bytes), bounds)).toMatch(fault);
    expect(await run(wasm(answering("1")))).toBe("1");
  });

  test("waits behind runaways without losing its own time", async () => {
    const runaways = [..."abcd"].map((digest) => run({ ...wasm(spinning()), digest }, { "wall-time-ms": 400 }));
    expect(await run(wasm(answering("1")), { "wall-time-ms": 300 })).toBe("1");
    for (const runaway of runaways) expect(await runaway).toMatch(/^timeout/);
  });

  test("is kept under its digest until it is no longer retained", async () => {
    const own = policySandbox({ workerUrl, env });
    const ask = async (json: string) => told(await own.run({ ...wasm(answering(json)), digest: "d" }, OFFER, BOUNDS));
    await ask("1");
    await own.retain(["d"]);
    expect(await ask("2")).toBe("1");
    await own.retain([]);
    expect(await ask("2")).toBe("2");
  });

  test("is unavailable when the worker is missing", async () => {
    const broken = policySandbox({ workerUrl: new URL("absent.js", workerUrl), env });
    expect(told(await broken.run(wasm(answering("1")), OFFER, BOUNDS))).toMatch(/^unavailable/);
  });
});

describe("an evidence program", () => {
  /** Answers with the id of a child and its own folder, unless it is told to do something else. */
  const OBEDIENT = `sleep 60 & while read -r line; do case $line in 0) echo "$! $PWD";; *) eval "$line";; esac; done`;

  test("answers runs in order from one process", async () => {
    const counter = shell(`n=0; while read -r line; do n=$((n+1)); printf '[%s,%s]\\r\\n' $n "$line"; done`);
    const answers = await Promise.all([OFFER, "[\n1]", "2"].map((input) => run(counter, {}, input)));
    expect(answers).toEqual([`[1,${OFFER}]`, "[2,[ 1]]", "[3,2]"]);
  });

  test("sees none of the host's variables but PATH", async () => {
    const names = await run(shell("read -r line; echo $(env | cut -d= -f1 | grep -vxE 'PWD|OLDPWD|SHLVL|_' | sort)"));
    expect(names).toBe("HOME LANG PATH TMPDIR");
  });

  test.each<[string, string, RegExp, Partial<Bounds>?]>([
    ["hangs", "trap '' TERM; sleep 60", /^timeout/, BRIEF],
    ["exits", "exit 3", /^crash/],
    ["never ends its line", "yes | tr -d '\\n'", /^malformed: .*1000 bytes/],
    ["writes two lines", "printf '1\\n2\\n'", /^malformed: .*more than one line/],
    ["writes an empty line", "echo", /^malformed: .*no answer/],
  ])("that %s is killed with its children, and starts again after a rest", async (name, order, fault, bounds) => {
    const program = shell(`${OBEDIENT} # ${name}`);
    const [child, folder = ""] = (await run(program, {}, "0")).split(" ");
    const [failed, refused] = await Promise.all([run(program, bounds, order), run(program, {}, "0")]);
    expect(failed).toMatch(fault);
    expect(refused).toMatch(/^unavailable: .*started again/);
    await expect.poll(() => hasEnded(Number(child)) && !existsSync(folder), { timeout: 10_000 }).toBe(true);
    await sleep(260);
    expect(await run(program, {}, "echo 1")).toBe("1");
  });

  test("is stopped unless it is retained", async () => {
    const [kept, dropped] = [shell(`${OBEDIENT} # kept`), shell(OBEDIENT)];
    const children = await Promise.all([kept, dropped].map((program) => run(program, {}, "0")));
    const pending = run(dropped, {}, "sleep 60");
    await sandbox.retain([kept.digest]);
    expect(children.map((child) => hasEnded(Number.parseInt(child, 10)))).toEqual([false, true]);
    expect(await pending).toMatch(/^unavailable: .*withdrawn/);
  });

  test.each(["no-such-interpreter", "/no/such/interpreter", undefined])("is unavailable with %s", async (name) => {
    expect(await run(programOf("evidence", "", name))).toMatch(/^unavailable: .*interpreter/);
  });

  test("ends with the engine, which nothing idle keeps alive", async () => {
    const outfile = join(scratch(), "host.mjs");
    const programs = [script(body("return 1")), wasm(spinning()), wasm(answering("2")), shell(OBEDIENT)];
    const contents = `import { policySandbox } from "./src/adapters/sandbox/index.ts";
      const sandbox = policySandbox({ workerUrl: new URL(${JSON.stringify(workerUrl)}), env: {} });
      for (const program of ${JSON.stringify(programs.map((one) => ({ ...one, bytes: [...one.bytes] })))}) {
        const bounds = { ...${JSON.stringify(BOUNDS)}, "wall-time-ms": 500 };
        const produced = await sandbox.run({ ...program, bytes: Uint8Array.from(program.bytes) }, "0", bounds);
        console.log(produced.output ?? produced.fault);
      }`;
    const resolveDir = fileURLToPath(new URL("../..", import.meta.url));
    await build({ stdin: { contents, resolveDir }, outfile, bundle: true, format: "esm", platform: "node" });
    const { command, args, ...options } = onThisRuntime(outfile);
    const { stdout, stderr } = await promisify(execFile)(command, args, { ...options, timeout: 20_000 });
    const [first, second, third, child, folder = ""] = stdout.split(/\s/);
    expect([first, second, third, stderr]).toEqual(["1", "timeout", "2", ""]);
    await expect.poll(() => hasEnded(Number(child)) && !existsSync(folder), { timeout: 10_000 }).toBe(true);
  });
});
