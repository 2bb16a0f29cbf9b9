// The sandbox that also confines writes and the network. Its library keeps one configuration for a whole process and
// takes over that process's signals, so each command gets a copy of its own, through the library's command line.
import { createRequire } from "node:module";
import { delimiter, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { done, type Failure, fail, ok, type Result } from "../../../core/contracts/result.ts";
import { attempt } from "../../system/errors.ts";
import { findProgram, programFolders } from "../../system/programs.ts";
import type { SandboxOptions } from "../options.ts";
import { onThisRuntime, quoted, type Variables } from "../processes/command-line.ts";
import { type Confine, entryTo, shellLine, trial } from "./confine.ts";
import { isWithin, placesToHide } from "./protected.ts";

const LIBRARY = "@anthropic-ai/sandbox-runtime";
const PROGRAMS = process.platform === "linux" ? { bwrap: "bubblewrap", socat: "socat" } : {};
const LOOPBACK = ["localhost", "127.0.0.1"];

/** Places that the library would leave writable for its own makers' tools. */
const SHARED_FOLDERS = ["/tmp/claude", "/private/tmp/claude"];

/** On Linux the library starts its relays to the proxy, on ports 3128 and 1080, and does not wait for them to listen. */
const AWAIT_RELAYS = `for port in 0C38 0438; do
  tries=0
  until grep -qs ":$port " /proc/net/tcp /proc/net/tcp6 || [ $((tries += 1)) -gt 300 ]; do sleep 0.01; done
done
`;

const isProxyVariable = (name: string): boolean => /^(https?|all|no)_proxy$/i.test(name);

const only = (env: SandboxOptions["env"], keeps: (name: string) => boolean): Variables =>
  Object.fromEntries(
    Object.keys(env)
      .filter(keeps)
      .map((name) => [name, env[name] ?? ""]),
  );

const refusal = (cause: string, fix: string): Failure =>
  fail(501, "no-sandbox", `The sandbox setting is "workspace", and ${cause}.`, {
    recovery: `${fix}, or set sandbox to "auto".`,
  });

/** Code that runs outside the sandbox may be installed in the checkout, where a command must not rewrite it. */
function codeToGuard(library: string, root: string): string[] {
  const files = [library, fileURLToPath(import.meta.url), process.execPath].filter((file) => isWithin(root, file));
  // All of node_modules, because a package added anywhere in it can stand in for one of theirs.
  return files.map(
    (file) =>
      root + (/^.*?\/node_modules(?=\/)/.exec(file.slice(root.length))?.[0] ?? dirname(file).slice(root.length)),
  );
}

function confineWith(
  library: string,
  PATH: string,
  { root, env, sandboxHosts, protectedPaths }: SandboxOptions,
): Confine {
  const readOnly = [...codeToGuard(library, root), ...SHARED_FOLDERS];
  // The way out is a proxy. A command's own servers are reached directly, unless the list means the host's.
  const direct = LOOPBACK.filter((name) => !sandboxHosts.some((host) => host.split(":")[0] === name)).join(",");

  const waiting = process.platform === "linux" && sandboxHosts.length > 0 ? AWAIT_RELAYS : "";

  return (line, folder) => {
    const [home, temporary] = [folder.folder("home"), folder.folder("tmp")];
    const hidden = placesToHide(protectedPaths).map(({ path }) => path);
    const settings = {
      network: { allowedDomains: sandboxHosts, deniedDomains: [], allowLocalBinding: true },
      filesystem: { allowWrite: [root, temporary], denyRead: hidden, denyWrite: [...hidden, ...readOnly] },
      // The library searches its working folder for start-up files to guard. That folder is empty, so it needs no ripgrep.
      ripgrep: { command: findProgram("true", {}) },
    };
    const runner = onThisRuntime(library, "--settings", folder.file("settings.json", JSON.stringify(settings)));
    const own = { ...runner.env, PATH, HOME: home, TMPDIR: folder.folder("") };
    const variables = {
      ...only(line.env, (name) => !isProxyVariable(name)),
      TMPDIR: temporary,
      NO_PROXY: direct,
      no_proxy: direct,
    };
    const entry = entryTo({ ...line, env: variables }, folder, Object.keys(own));
    return {
      command: runner.command,
      args: [...runner.args, "-c", `${waiting}exec ${entry.map(quoted).join(" ")}`],
      cwd: home,
      env: { ...only(env, isProxyVariable), ...own },
    };
  };
}

/** The pairs of PATH and host list with which the sandbox has been seen to start. */
const proven = new Set<string>();

export async function workspaceSandbox(options: SandboxOptions): Promise<Result<Confine>> {
  const { root, env, protectedPaths } = options;
  // The library would take such a path for a pattern, and guard something else.
  if ([root, ...placesToHide(protectedPaths).map(({ path }) => path)].some((path) => /[*?[\]]/.test(path)))
    return refusal(
      "a path to be guarded holds one of * ? [ ]",
      "Rename the checkout, or the engine's folders, without them",
    );

  const PATH = programFolders(env)
    .filter((folder) => !isWithin(root, folder))
    .join(delimiter);
  const library = attempt(() => createRequire(import.meta.url).resolve(`${LIBRARY}/dist/cli.js`));
  const missing = Object.entries(PROGRAMS).flatMap(([program, name]) => (findProgram(program, { PATH }) ? [] : name));
  if (!library) missing.push(`the npm package ${LIBRARY}`);
  if (!library || missing.length > 0)
    return refusal("part of the sandbox is missing", `Install ${missing.join(" and ")}`);

  const confine = confineWith(library, PATH, options);
  const pair = JSON.stringify([PATH, options.sandboxHosts]);
  const tried = proven.has(pair) ? done : await trial((folder) => confine(shellLine(":"), folder));
  if (tried.ok) {
    proven.add(pair);
    return ok(confine);
  }
  return refusal(
    `the sandbox does not start: ${tried.problem.detail.replace(/\.$/, "")}`,
    "Check sandboxHosts and that bubblewrap may create user namespaces here",
  );
}
