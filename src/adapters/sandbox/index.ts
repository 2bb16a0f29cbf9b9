import type { Program, Sandbox } from "../../core/ports/sandbox.ts";
import { reasonOf } from "../system/errors.ts";
import type { Environment } from "../system/programs.ts";
import { faulted } from "./faults.ts";

export interface PolicySandboxOptions {
  /** The built form of worker.ts. */
  workerUrl: URL;
  /** The host's variables. Only its PATH reaches a program. */
  env: Environment;
}

/** Runs the code of policy packages. Nothing is loaded or started until a program needs it. */
export function policySandbox({ workerUrl, env }: PolicySandboxOptions): Sandbox {
  let threads: Promise<Sandbox> | undefined;
  let processes: Promise<Sandbox> | undefined;

  function backendOf({ backend }: Program): Promise<Sandbox> {
    if (backend === "evidence") {
      processes ??= import("./evidence.ts").then(({ evidenceSandbox }) => evidenceSandbox(env));
      return processes;
    }
    threads ??= import("./threads.ts").then(({ threadSandbox }) => threadSandbox(workerUrl));
    return threads;
  }

  return {
    async run(program, input, bounds) {
      try {
        return await (await backendOf(program)).run(program, input, bounds);
      } catch (error) {
        return faulted("unavailable", `The ${program.backend} backend could not start: ${reasonOf(error)}.`);
      }
    },
    async retain(digests) {
      await Promise.allSettled([threads, processes].map(async (backend) => (await backend)?.retain(digests)));
    },
  };
}
