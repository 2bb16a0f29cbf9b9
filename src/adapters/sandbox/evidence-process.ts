import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { delimiter, join } from "node:path";
import type { Bounds, Produced } from "../../core/ports/sandbox.ts";
import { adoptGroup } from "../exec/processes/group.ts";
import { privateFolder } from "../exec/processes/private-folder.ts";
import { type Environment, programFolders } from "../system/programs.ts";
import { answer, type Faulted, faulted, tooLong, tooSlow } from "./faults.ts";

/** A process that answers a line with a line. Its first fault ends it. */
export interface EvidenceProcess {
  isAlive(): boolean;
  /** One at a time. */
  ask(input: string, bounds: Bounds): Promise<Produced>;
  stop(): Promise<void>;
}

interface Question {
  bounds: Bounds;
  chunks: Buffer[];
  length: number;
  settle(produced: Produced): void;
}

/** A process does not say when it is ready, so its first answer gets this much longer. */
const START_MS = 2000;
const LONGEST_MS = 2 ** 31 - 1;
const NEWLINE = 10;

const OUT_OF_TURN = faulted("malformed", "The program wrote more than one line for a line of input.");

function spawnIn(cwd: string, interpreter: string, bytes: Uint8Array, env: Environment) {
  const path = join(cwd, "program");
  writeFileSync(path, bytes, { mode: 0o600 });
  const variables = { PATH: programFolders(env).join(delimiter), HOME: cwd, TMPDIR: cwd, LANG: "C.UTF-8" };
  return spawn(interpreter, [path], { cwd, env: variables, detached: true, stdio: ["pipe", "pipe", "ignore"] });
}

/** `interpreter` is an absolute path. Undefined if it cannot be started; throws if the temporary folder cannot be written. */
export function startEvidence(interpreter: string, bytes: Uint8Array, env: Environment): EvidenceProcess | undefined {
  const folder = privateFolder();
  const child = spawnIn(folder.folder(""), interpreter, bytes, env);
  child.on("error", folder.remove);
  if (!child.pid) return undefined;
  const group = adoptGroup(child.pid);
  let question: Question | undefined;
  let killing: Promise<void> | undefined;
  let allowance = START_MS;

  function kill(): Promise<void> {
    killing ??= group.stop(0).then(folder.remove);
    return killing;
  }

  function end(fault: Faulted): Promise<void> {
    question?.settle(fault);
    child.stdin.destroy();
    child.stdout.destroy();
    return kill();
  }

  function hear(chunk: Buffer): Faulted | undefined {
    if (!question) return OUT_OF_TURN;
    const newline = chunk.indexOf(NEWLINE);
    question.chunks.push(chunk);
    question.length += chunk.length;
    // One byte more may be the first of a CRLF.
    if (newline < 0)
      return question.length > question.bounds["output-bytes"] + 1 ? tooLong(question.bounds) : undefined;
    if (newline < chunk.length - 1) return OUT_OF_TURN;
    const line = Buffer.concat(question.chunks);
    const produced = answer(line.subarray(0, line.at(-2) === "\r".charCodeAt(0) ? -2 : -1), question.bounds);
    if (!produced.ok) return produced;
    question.settle(produced);
    return undefined;
  }

  child.stdout.on("data", (chunk: Buffer) => {
    const fault = hear(chunk);
    if (fault) void end(fault);
  });
  child.stdout.on("close", () => end(faulted("crash", "The program ended without answering.")));
  // Its last answer may still be in the pipe, which closes once the rest of its group is gone.
  child.on("exit", () => {
    group.leaderExited();
    void kill();
  });
  // A broken pipe is reported as the program's end.
  for (const pipe of [child.stdin, child.stdout]) pipe.on("error", () => {});
  // While a question is open, its timer keeps the engine's process alive.
  for (const handle of [child, child.stdin, child.stdout]) (handle as Partial<Socket>).unref?.();

  return {
    isAlive: () => killing === undefined,
    stop: () => end(faulted("unavailable", "The program was withdrawn.")),
    ask: (input, bounds) =>
      new Promise((resolve) => {
        // After a stall, timers run before pipes are read; the immediate comes after them.
        const expire = () => setImmediate(() => question?.settle === settle && end(tooSlow(bounds)));
        const timer = setTimeout(expire, Math.min(bounds["wall-time-ms"] + allowance, LONGEST_MS));
        function settle(produced: Produced): void {
          clearTimeout(timer);
          question = undefined;
          resolve(produced);
        }
        allowance = 0;
        question = { bounds, chunks: [], length: 0, settle };
        // In JSON text a line break can only be spacing.
        child.stdin.write(`${input.replace(/[\r\n]/g, " ")}\n`);
      }),
  };
}
