// The sandbox that hides the engine's own files and changes as little else as it can.
import { dirname } from "node:path";
import { type Environment, findProgram } from "../../system/programs.ts";
import type { SandboxOptions } from "../options.ts";
import type { CommandLine } from "../processes/command-line.ts";
import type { PrivateFolder } from "../processes/private-folder.ts";
import { type Confine, entryTo, shellLine, trial } from "./confine.ts";
import { type Hidden, placesToHide } from "./protected.ts";

/** A way to hide paths: the words that go before a command. */
interface Mechanism {
  command: string;
  args(hidden: Hidden[], folder: PrivateFolder): string[];
}

const foldersAbove = (path: string): string[] =>
  dirname(path) === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/**
 * Renaming a folder above a hidden path would carry it out of hiding, but a folder with a mount on it cannot be renamed.
 * Those mounts are then covered by the real tree, so that they put no boundary in the way of other renames and links.
 */
function pins(hidden: Hidden[]): string[] {
  const above = [...new Set(hidden.flatMap(({ path }) => foldersAbove(path)))];
  const deepestFirst = above.sort((a, b) => b.length - a.length);
  return deepestFirst.flatMap((path) => (dirname(path) === "/" ? ["--dev-bind", path, path] : ["--tmpfs", path]));
}

/** Each hidden path looks empty and cannot be written, which `git add`, `grep -r` and `tar` take in their stride. */
function mounts(hidden: Hidden[], folder: PrivateFolder): string[] {
  const covers = hidden.flatMap(({ path, isFolder }) =>
    isFolder ? ["--tmpfs", path, "--remount-ro", path] : ["--ro-bind", folder.file("empty", ""), path],
  );
  return ["--dev-bind", "/", "/", ...pins(hidden), ...covers, "--cap-drop", "ALL"];
}

/**
 * From a user namespace of its own, a process cannot look into any outside it. So there is no need to hide the process
 * table, and a later command can still find and stop a server that an earlier one started.
 */
const inUserNamespace = (bwrap: string): Mechanism => ({
  command: bwrap,
  args: (hidden, folder) => ["--unshare-user", ...mounts(hidden, folder), "--"],
});

/** What root needs to install packages and handle others' files. None of it mounts, or looks into a process. */
const ROOT_KEEPS = "CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID NET_BIND_SERVICE NET_RAW AUDIT_WRITE SETFCAP";

/**
 * In a user namespace root would lose every other user's files, so it gives up capabilities instead. That keeps it out
 * of the engine but not out of bubblewrap's own process, which waits outside with none; a different group id does.
 */
const asLesserRoot = (bwrap: string, setpriv: string): Mechanism => ({
  command: setpriv,
  args: (hidden, folder) => [
    ...["--rgid", "65534", "--keep-groups", bwrap, ...mounts(hidden, folder)],
    ...ROOT_KEEPS.split(" ").flatMap((name) => ["--cap-add", `CAP_${name}`]),
    ...["--", setpriv, "--regid", String(process.getgid?.()), "--keep-groups"],
  ],
});

const seatbelt: Mechanism = {
  command: "/usr/bin/sandbox-exec",
  args(hidden) {
    const denials = [
      ...hidden.map(({ path }) => ({ path, denied: "file-read* file-write*", filter: "subpath" })),
      ...hidden
        .flatMap(({ path }) => foldersAbove(path))
        .map((path) => ({ path, denied: "file-write-unlink", filter: "literal" })),
    ];
    // Paths go in as parameters, so none is ever read as part of the profile.
    const rules = denials.map(({ denied, filter }, at) => `(deny ${denied} (${filter} (param "P${at}")))`);
    const parameters = denials.flatMap(({ path }, at) => ["-D", `P${at}=${path}`]);
    return [...parameters, "-p", `(version 1) (allow default) ${rules.join(" ")}`];
  },
};

function candidates(bwrap: string | undefined, env: Environment): Mechanism[] {
  if (process.platform === "darwin") return [seatbelt];
  if (!bwrap) return [];
  const setpriv = process.getuid?.() === 0 && findProgram("setpriv", env);
  return [...(setpriv ? [asLesserRoot(bwrap, setpriv)] : []), inUserNamespace(bwrap)];
}

const confined = (
  mechanism: Mechanism,
  paths: readonly string[],
  line: CommandLine,
  folder: PrivateFolder,
): CommandLine => ({
  command: mechanism.command,
  args: [...mechanism.args(placesToHide(paths), folder), ...entryTo(line, folder)],
  cwd: "/",
  env: {},
});

/** A file must be out of sight, directly and by way of the process outside, and so must the engine's variables. */
const TRIAL =
  'for path in "$1" "/proc/$PPID/root$1" "/proc/$2/environ"; do read -r seen <"$path"; [ -z "$seen" ] || exit 1; done';

async function firstThatWorks(mechanisms: Mechanism[]): Promise<Mechanism | undefined> {
  for (const mechanism of mechanisms) {
    const tried = await trial((folder) => {
      const sample = folder.file("sample", "visible\n");
      return confined(mechanism, [sample], shellLine(TRIAL, sample, String(process.pid)), folder);
    });
    if (tried.ok) return mechanism;
  }
  return undefined;
}

/** What was found for each copy of bubblewrap. Containers often have it and forbid what it needs. */
const findings = new Map<string | undefined, Mechanism | undefined>();

/** Undefined where no sandbox works. */
export async function autoSandbox({ env, protectedPaths }: SandboxOptions): Promise<Confine | undefined> {
  const bwrap = findProgram("bwrap", env);
  if (!findings.has(bwrap)) findings.set(bwrap, await firstThatWorks(candidates(bwrap, env)));
  const mechanism = findings.get(bwrap);
  return mechanism && ((line, folder) => confined(mechanism, protectedPaths, line, folder));
}
