import { existsSync, lstatSync } from "node:fs";
import { join, posix } from "node:path";
import { paced } from "../../core/contracts/pace.ts";
import { ok, type Result } from "../../core/contracts/result.ts";
import type { Git, GitStatus } from "../../core/ports/git.ts";
import { attempt } from "../system/errors.ts";
import { system } from "../system/index.ts";
import type { Environment } from "../system/programs.ts";
import { entriesOf, parseStatus, parseTracked } from "./parse.ts";
import { gitFailed, gitRunner, notACheckout, type RunGit } from "./run.ts";
import { findGitFolder, stampOf } from "./stamp.ts";

export const STATUS = [
  ...["status", "--porcelain=v2", "-z", "--branch", "--untracked-files=all"],
  // Finding renames reads old contents, which a partial clone would have to fetch.
  "--no-renames",
  // Looking inside a submodule would run git under that repository's own configuration.
  "--ignore-submodules=dirty",
];

const scope = (wide: boolean): string[] => ["--", wide ? ":/" : "."];

/**
 * The keys that turn every filter off; git has no one switch for that. Without its filter, a file that was touched but
 * not changed can show as unstaged until the user's own git refreshes the index.
 */
export async function filterKeys(run: RunGit, root: string): Promise<Result<string[]>> {
  const listed = await run({
    args: ["config", "-z", "--name-only", "--get-regexp", "^filter\\."],
    mayFindNothing: true,
  });
  if (!listed.ok) return listed;
  // Such a name cannot be passed back to git, so that filter would stay on.
  if (listed.value.includes("\uFFFD")) return gitFailed(root, "the name of one of its filters is not UTF-8");
  const filters = new Set(entriesOf(listed.value).map((key) => key.slice(0, key.lastIndexOf("."))));
  return ok(
    [...filters].flatMap((filter) => ["clean", "smudge", "process", "required"].map((key) => `${filter}.${key}`)),
  );
}

/** The way from the top of the working tree down to the root: empty, or ending in a slash. */
async function findPrefix(run: RunGit, root: string): Promise<Result<string>> {
  const answer = await run({ args: ["rev-parse", "--is-inside-work-tree", "--show-prefix"] });
  if (!answer.ok) return answer;
  return answer.value.startsWith("true\n") ? ok(answer.value.slice("true\n".length, -1)) : notACheckout(root);
}

/** A sparse checkout leaves out whole folders, so each is looked for once. */
function presenceUnder(root: string): (path: string) => boolean {
  const folders = new Map<string, boolean>();
  return (path) => {
    const folder = posix.dirname(path);
    if (!folders.has(folder)) folders.set(folder, existsSync(join(root, folder)));
    return folders.get(folder) === true && attempt(() => lstatSync(join(root, path))) !== undefined;
  };
}

/** Git refuses a whole list over one path that is outside the repository or beyond a symbolic link. */
function canBeJudged(root: string, prefix: string, path: string): boolean {
  if (path === "" || path.includes("\0") || /^\.\.(\/|$)/.test(posix.normalize(prefix + path))) return false;
  const folders = [...path.matchAll(/\//g)].map(({ index }) => join(root, path.slice(0, index)));
  return !folders.some((folder) => attempt(() => lstatSync(folder, { throwIfNoEntry: false }))?.isSymbolicLink());
}

/** Answers from the repository that holds `root`, a real absolute path. `env` is the host's variables. */
export function hermeticGit(root: string, env: Environment): Git {
  const run = gitRunner(root, env);
  let known: { gitFolder: string | undefined; prefix: Promise<Result<string>> } | undefined;

  /** Asked again only after a failure, or when the root has come under another repository. */
  async function prefixOfRoot(): Promise<Result<string>> {
    const gitFolder = findGitFolder(root);
    if (!known || known.gitFolder !== gitFolder) known = { gitFolder, prefix: findPrefix(run, root) };
    const prefix = await known.prefix;
    if (!prefix.ok) known = undefined;
    return prefix;
  }

  async function tracked(wide: boolean): Promise<Result<string[]>> {
    const [listed, prefix] = await Promise.all([
      run({ args: ["ls-files", "-z", "-t", "--stage", ...scope(wide)] }),
      prefixOfRoot(),
    ]);
    if (!prefix.ok) return prefix;
    return listed.ok ? ok(await paced(parseTracked(listed.value, presenceUnder(root)), system)) : listed;
  }

  async function status(wide: boolean): Promise<Result<GitStatus>> {
    const [report, prefix] = await Promise.all([
      filterKeys(run, root).then((keys) =>
        keys.ok ? run({ args: [...STATUS, ...scope(wide)], blank: keys.value }) : keys,
      ),
      prefixOfRoot(),
    ]);
    if (!prefix.ok) return prefix;
    if (!report.ok) return report;
    const fromRoot = (path: string): string =>
      path.startsWith(prefix.value) ? path.slice(prefix.value.length) : posix.relative(`/${prefix.value}`, `/${path}`);
    return ok(parseStatus(report.value, fromRoot));
  }

  async function ignored(paths: readonly string[]): Promise<Result<string[]>> {
    const prefix = await prefixOfRoot();
    if (!prefix.ok) return prefix;
    const asked = paths.filter((path) => canBeJudged(root, prefix.value, path));
    if (asked.length === 0) return ok([]);

    // The `./` keeps a leading colon from being read as an instruction. With the index, git would take each path
    // for a glob over the tracked files, so those are subtracted here.
    const input = asked.map((path) => `./${path}\0`).join("");
    const matched = await run({ args: ["check-ignore", "-z", "--stdin", "--no-index"], input, mayFindNothing: true });
    if (!matched.ok) return matched;
    const matches = entriesOf(matched.value).map((path) => path.slice("./".length));
    if (matches.length === 0) return ok([]);

    const members = await tracked(true);
    if (!members.ok) return members;
    const exempt = new Set(members.value);
    return ok(matches.filter((path) => !exempt.has(path)));
  }

  return { tracked, status, ignored, stamp: () => stampOf(root) };
}
