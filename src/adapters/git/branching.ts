import { done, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Branching, Position } from "../../core/ports/branching.ts";
import type { Environment } from "../system/programs.ts";
import { filterKeys, STATUS } from "./index.ts";
import { entriesOf } from "./parse.ts";
import { type GitCall, gitRunner } from "./run.ts";

const HEADS = "refs/heads/";

/** A branch cannot have the name of a folder of branches either. */
const clash = (a: string, b: string): boolean => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);

/** Moves the checkout that holds `root` between branches. `env` is the host's variables. */
export function hermeticBranching(root: string, env: Environment): Branching {
  const run = gitRunner(root, env);

  async function unfiltered(args: GitCall["args"]): Promise<Result<string>> {
    const keys = await filterKeys(run, root);
    return keys.ok ? run({ args, blank: keys.value }) : keys;
  }

  async function inspect(): ReturnType<Branching["inspect"]> {
    const report = await unfiltered([...STATUS, "--", ":/"]);
    if (!report.ok) return report;
    const entries = entriesOf(report.value);
    const header = (name: string): string | undefined =>
      entries.find((entry) => entry.startsWith(`# branch.${name} `))?.split(" ")[2];
    const [commit = "(initial)", head] = [header("oid"), header("head")];
    if (commit === "(initial)")
      return fail(409, "no-commit", "The checkout's branch has no commit yet.", { recovery: "Make one first." });
    const changes = entries.filter((entry) => !entry.startsWith("#")).length;
    return ok({ branch: head === "(detached)" ? undefined : head, commit, changes });
  }

  /** Each branch, with its commit. */
  async function tips(): Promise<Result<Map<string, string>>> {
    const listed = await run({ args: ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", HEADS] });
    if (!listed.ok) return listed;
    const lines = listed.value.split("\n").filter(Boolean);
    return ok(new Map(lines.map((line) => line.split(" ") as [string, string])));
  }

  async function checkName(branch: string, taken: readonly string[]): Promise<Result<void>> {
    // Git takes these for refs, but not for branches.
    const normal = /^-|^(HEAD|@|\(detached\))$|\0/.test(branch)
      ? ok("")
      : await run({ args: ["check-ref-format", "--normalize", HEADS + branch], mayFindNothing: true });
    if (!normal.ok) return normal;
    if (normal.value !== `${HEADS}${branch}\n`) {
      return fail(400, "bad-branch", `${JSON.stringify(branch)} cannot name a branch.`, {
        recovery: "Use a name such as fix/cart.",
      });
    }
    const other = taken.find((name) => clash(name, branch));
    if (other === undefined) return done;
    const detail = `The branch ${branch} cannot be made, because the name ${other} is in use.`;
    return fail(409, "branch-taken", detail, { recovery: "Choose another name." });
  }

  /** With its filter off, such a file would be checked out as it is stored: for Git LFS, as a pointer. */
  async function checkFilters(): Promise<Result<void>> {
    const keys = await filterKeys(run, root);
    if (!keys.ok || keys.value.length === 0) return keys.ok ? done : keys;
    const files = await run({ args: ["ls-files", "-z", "--", ":/"] });
    const found = files.ok ? await run({ args: ["check-attr", "-z", "--stdin", "filter"], input: files.value }) : files;
    if (!found.ok) return found;
    // Each file has three entries: its path, the attribute and its value.
    const filter = entriesOf(found.value).find(
      (value, index) => index % 3 === 2 && keys.value.includes(`filter.${value}.smudge`),
    );
    if (filter === undefined) return done;
    const detail = `Checking out a branch here needs the git filter ${filter}, and the engine runs no filters.`;
    return fail(501, "needs-filters", detail, { recovery: "Delegate without a branch." });
  }

  async function check(branches: readonly string[]): Promise<Result<void>> {
    const existing = await tips();
    if (!existing.ok) return existing;
    for (const [index, branch] of branches.entries()) {
      const checked = await checkName(branch, [...existing.value.keys(), ...branches.slice(0, index)]);
      if (!checked.ok) return checked;
    }
    return checkFilters();
  }

  async function tipOf(branch: string): Promise<Result<string | undefined>> {
    const existing = await tips();
    return existing.ok ? ok(existing.value.get(branch)) : existing;
  }

  async function switchTo({ branch, commit }: Position): Promise<Result<void>> {
    const tip = branch === undefined ? ok(undefined) : await tipOf(branch);
    if (!tip.ok) return tip;
    const target =
      branch === undefined
        ? ["--detach", commit]
        : tip.value
          ? ["--no-guess", "--", branch]
          : ["--no-track", `--create=${branch}`, commit];
    const switched = await unfiltered(["switch", "--no-recurse-submodules", "--no-overwrite-ignore", ...target]);
    return switched.ok ? done : switched;
  }

  return { inspect, check, tipOf, switchTo };
}
