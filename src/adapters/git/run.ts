import { spawn } from "node:child_process";
import { delimiter } from "node:path";
import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import { reasonOf } from "../system/errors.ts";
import { type Environment, findProgram, programFolders } from "../system/programs.ts";

export interface GitCall {
  args: readonly string[];
  /** Configuration keys to set to nothing. */
  blank?: readonly string[];
  input?: string;
  /** Some commands say "nothing matched" by exiting with 1. */
  mayFindNothing?: boolean;
}

export type RunGit = (call: GitCall) => Promise<Result<string>>;

/** Git can wait for ever, on a stalled mount or on a pipe where it expects a file. */
const TIME_LIMIT_MS = 120_000;

/** What git needs to start, to find the user's own configuration and to check who owns a repository. */
const INHERITED = ["HOME", "XDG_CONFIG_HOME", "SUDO_UID", "TMPDIR", "DEVELOPER_DIR"];

const FIXED = {
  LC_ALL: "C",
  GIT_OPTIONAL_LOCKS: "0",
  // A partial clone fetches through whatever program its remote names. Older gits know only the second of these.
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "",
  BLANK: "",
};

const NO_HOOKS = ["-c", "core.hooksPath=/dev/null"];

export const notACheckout = (root: string): Failure =>
  fail(422, "not-a-checkout", `${root} is not in a git checkout.`, {
    recovery: "Run `git init` there, choose another root, or name the files to work on with `include`.",
  });

const gitMissing = (detail: string): Failure =>
  fail(424, "git-missing", detail, { recovery: "Install git 2.31 or later and put its folder on PATH." });

export const gitFailed = (root: string, reason: string): Failure =>
  fail(500, "git-failed", `Git could not read the checkout at ${root}: ${reason}.`, {
    recovery: "Repair the repository; `git status` there may say more.",
  });

function explain(root: string, stderr: string): Failure {
  if (/dubious ownership|unsafe repository/.test(stderr)) {
    return fail(403, "checkout-not-owned", `Git does not trust the checkout at ${root}, which another user owns.`, {
      recovery:
        "Run as its owner, or if you trust it, add its top folder to `safe.directory` in your git configuration.",
    });
  }
  if (/not a git repository|must be run in a work tree/.test(stderr)) return notACheckout(root);
  if (stderr.includes("unknown option: --config-env")) return gitMissing("The git on PATH is too old.");
  return gitFailed(root, /^(?:fatal|error): (.*?)\.?$/m.exec(stderr)?.[1] ?? "it stopped without giving a reason");
}

/** Runs the host's git in `root`, cut off from the ambient `GIT_*` variables and from hooks, monitors and remotes. */
export function gitRunner(root: string, host: Environment): RunGit {
  const inherited = Object.entries(host).filter(([name]) => INHERITED.includes(name));
  const env = { ...Object.fromEntries(inherited), PATH: programFolders(host).join(delimiter), ...FIXED };
  let program: string | undefined;

  return async ({ args, blank = [], input, mayFindNothing }) => {
    program ??= findProgram("git", host);
    if (!program) return gitMissing("Git was not found on PATH.");

    // Unlike `-c`, this option takes a key with `=` in it.
    const blanked = ["core.fsmonitor", ...blank].map((key) => `--config-env=${key}=BLANK`);
    try {
      const { code, stdout, stderr } = await capture(program, [...NO_HOOKS, ...blanked, ...args], root, env, input);
      return code === 0 || (code === 1 && mayFindNothing) ? ok(stdout) : explain(root, stderr);
    } catch (error) {
      return gitFailed(root, reasonOf(error));
    }
  };
}

function capture(
  program: string,
  args: string[],
  cwd: string,
  env: Environment,
  input: string | undefined,
): Promise<{ code: number | null; stdout: string; stderr: string }> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env, stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"] });
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error(`it gave no answer in ${TIME_LIMIT_MS / 1000} seconds`));
    }, TIME_LIMIT_MS).unref();
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.on("error", reject);
    child.stdout?.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
    // If git stops reading early, its exit code tells why.
    child.stdin?.on("error", () => {}).end(input);
    child.on("close", (code) => {
      clearTimeout(timer);
      resolve({ code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() });
    });
  });
}
