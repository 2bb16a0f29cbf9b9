import { realpathSync } from "node:fs";
import { basename, join, posix } from "node:path";
import * as v from "valibot";
import { ok } from "../../core/contracts/result.ts";
import type { Executor } from "../../core/ports/executor.ts";
import { attempt } from "../system/errors.ts";
import { type Environment, findProgram } from "../system/programs.ts";
import { readOptions } from "./call.ts";
import { interpreterDocument } from "./documents.ts";
import { commandEnvironment } from "./environment.ts";
import type { ExecutorOptions } from "./options.ts";
import { launch } from "./processes/launch.ts";
import type { PrivateFolder } from "./processes/private-folder.ts";
import { reap } from "./processes/remains.ts";
import { describeProgram, type Program, programOf } from "./program.ts";
import type { Sandbox } from "./sandbox/index.ts";

interface Interpreter {
  name: string;
  summary: string;
  example: string;
  extension: string;
  /** Its program and first arguments, if the host has it. */
  find(env: Environment): [string, ...string[]] | undefined;
  /** The arguments that run source text. */
  inline(source: string): string[];
}

const INTERPRETERS: Interpreter[] = [
  {
    name: "sh",
    summary: "Runs a shell command in the project.",
    example: "npm test 2>&1 | tail -40",
    extension: ".sh",
    find(env) {
      const bash = findProgram("bash", env);
      // Bash takes a socket on its input for a remote login and reads ~/.bashrc, which is where keys are exported.
      return bash ? [bash, "--norc"] : ["/bin/sh"];
    },
    inline: (source) => ["-c", "--", source, "sh"],
  },
  {
    name: "node",
    summary: "Runs JavaScript with Node.js.",
    example: 'console.log(require("./package.json").version);',
    extension: ".js",
    find(env) {
      const node = findProgram("node", env);
      // `bun --bun` puts a link to itself on PATH under this name.
      return node && !/^bun/.test(basename(attempt(() => realpathSync(node)) ?? "")) ? [node] : undefined;
    },
    inline: (source) => [`--eval=${source}`],
  },
  {
    name: "python3",
    summary: "Runs Python.",
    example: "import sys\nprint(sys.version)",
    extension: ".py",
    find(env) {
      const python = findProgram("python3", env);
      // Unbuffered, or a program that is stopped would lose what it had printed.
      return python ? [python, "-u"] : undefined;
    },
    inline: (source) => ["-c", source],
  },
];

/** Linux takes at most 128 KiB in one argument or variable. */
const LONGEST_ARGUMENT_BYTES = 100_000;

const Options = v.strictObject({
  cwd: v.optional(v.string()),
  env: v.optional(
    v.record(
      v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/)),
      v.pipe(v.string(), v.excludes("\0"), v.maxBytes(LONGEST_ARGUMENT_BYTES)),
    ),
  ),
  stdin: v.optional(v.literal("open")),
});

const USAGE = 'Write [{"cwd":"dir","env":{"NAME":"text of up to 100 kB"},"stdin":"open"}], or any part of that.';

function argumentsFor(interpreter: Interpreter, program: Program, root: string, folder: PrivateFolder): string[] {
  if (program.kind === "script") {
    // Relative, so that the interpreter's own messages name no host path.
    return [`./${posix.relative(realpathSync(join(root, program.cwd)), join(root, program.path))}`];
  }
  if (program.kind === "source" && Buffer.byteLength(program.text) <= LONGEST_ARGUMENT_BYTES)
    return interpreter.inline(program.text);
  // Node reads the kind of module from the extension. A resource's own name could shadow a module that it imports.
  const extension = program.kind === "resource" ? /\.\w{1,8}$/.exec(program.address)?.[0] : undefined;
  return [folder.file(`script${extension ?? interpreter.extension}`, program.text)];
}

function executorFor(interpreter: Interpreter, options: ExecutorOptions, sandbox: Sandbox): Executor | undefined {
  const { name, summary, example } = interpreter;
  const { root, killGraceMs } = options;
  const found = interpreter.find(options.env);
  if (!found) return undefined;
  const [command, ...flags] = found;

  return {
    name,
    summary,
    document: () => interpreterDocument(name, summary, example, options),
    reap: (remains) => reap(remains, killGraceMs),
    async prepare(call) {
      const given = readOptions(name, Options, call.options, USAGE);
      if (!given.ok) return given;
      const { cwd, env, stdin } = given.value;
      const planned = await programOf(call, cwd, options.files);
      if (!planned.ok) return planned;
      const program = planned.value;
      const usable = await sandbox.check();
      if (!usable.ok) return usable;

      return ok({
        effect: "host",
        channels: ["stdout", "stderr"],
        command: describeProgram(name, program),
        cwd: program.cwd || undefined,
        env,
        start: (io) =>
          launch({
            line: (folder) => ({
              command,
              args: [...flags, ...argumentsFor(interpreter, program, root, folder)],
              cwd: join(root, program.cwd),
              env: commandEnvironment(options, env),
            }),
            sandbox,
            input: program.input,
            keepsInputOpen: stdin === "open",
            killGraceMs,
            signal: io.signal,
            onOutput: (channel, text) => io.write(channel, text),
          }),
      });
    },
  };
}

/** An executor for each interpreter that the host has. */
export const interpreters = (options: ExecutorOptions, sandbox: Sandbox): Executor[] =>
  INTERPRETERS.flatMap((interpreter) => executorFor(interpreter, options, sandbox) ?? []);
