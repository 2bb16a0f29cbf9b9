import { isAbsolute } from "node:path";
import { serial } from "../../core/contracts/waiting.ts";
import type { Bounds, Produced, Program, Sandbox } from "../../core/ports/sandbox.ts";
import { type Environment, findProgram } from "../system/programs.ts";
import { type EvidenceProcess, startEvidence } from "./evidence-process.ts";
import { faulted } from "./faults.ts";

const FIRST_REST_MS = 250;
const LONGEST_REST_MS = 30_000;

interface Supervisor {
  digest: string;
  run(input: string, bounds: Bounds): Promise<Produced>;
  stop(): Promise<void>;
}

/** Keeps one process for a program. After each failure in a row it rests twice as long, and refuses runs meanwhile. */
function supervise({ digest, bytes, interpreter = "" }: Program, env: Environment): Supervisor {
  const inTurn = serial();
  let current: EvidenceProcess | undefined;
  let failures = 0;
  let restsUntil = 0;
  let stopped = false;

  async function run(input: string, bounds: Bounds): Promise<Produced> {
    if (stopped) return faulted("unavailable", "The program was withdrawn.");
    const rest = Math.ceil(restsUntil - performance.now());
    if (rest > 0) return faulted("unavailable", `The program failed, and can be started again in ${rest} ms.`);
    if (!current?.isAlive()) {
      const path = isAbsolute(interpreter) ? interpreter : findProgram(interpreter, env);
      current = path ? startEvidence(path, bytes, env) : undefined;
    }
    if (!current)
      return faulted("unavailable", `The interpreter ${JSON.stringify(interpreter)} is missing or cannot be run.`);
    const produced = await current.ask(input, bounds);
    failures = produced.ok ? 0 : failures + 1;
    if (failures > 0) restsUntil = performance.now() + Math.min(FIRST_REST_MS * 2 ** (failures - 1), LONGEST_REST_MS);
    return produced;
  }

  return {
    digest,
    run: (input, bounds) => inTurn(() => run(input, bounds)),
    async stop() {
      stopped = true;
      await current?.stop();
    },
  };
}

/** Runs evidence programs. They are supervised and not confined: each has the rights of the engine's user. */
export function evidenceSandbox(env: Environment): Sandbox {
  const supervisors = new Map<string, Supervisor>();
  return {
    run(program, input, bounds) {
      const key = `${program.digest} ${program.interpreter}`;
      const supervisor = supervisors.get(key) ?? supervise(program, env);
      supervisors.set(key, supervisor);
      return supervisor.run(input, bounds);
    },
    async retain(digests) {
      const dropped = [...supervisors].filter(([, { digest }]) => !digests.includes(digest));
      for (const [key] of dropped) supervisors.delete(key);
      await Promise.all(dropped.map(([, supervisor]) => supervisor.stop()));
    },
  };
}
