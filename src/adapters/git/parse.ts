import type { Job } from "../../core/contracts/pace.ts";
import type { GitStatus } from "../../core/ports/git.ts";

/** The entries of output made with `-z`. */
export const entriesOf = (output: string): string[] => output.split("\0").slice(0, -1);

const SUBMODULE_MODE = "160000";
const ENTRIES_PER_STEP = 4096;

/**
 * Reads `ls-files -z -t --stage`, whose entries are `TAG MODE OBJECT STAGE\tPATH`. An entry that git is told to skip
 * may be outside a sparse checkout or may be a file whose edits the user keeps to themselves, so `isPresent` decides.
 */
export function* parseTracked(output: string, isPresent: (path: string) => boolean): Job<string[]> {
  const paths: string[] = [];
  let previous = "";
  for (let start = 0, end = output.indexOf("\0"); end >= 0; start = end + 1, end = output.indexOf("\0", start)) {
    const path = output.slice(output.indexOf("\t", start) + 1, end);
    // A file in conflict has an entry for each side.
    if (path === previous || output.startsWith(SUBMODULE_MODE, start + 2)) continue;
    previous = path;
    if (output[start] !== "S" || isPresent(path)) paths.push(path);
    if (paths.length % ENTRIES_PER_STEP === 0) yield;
  }
  return paths;
}

function afterFields(entry: string, count: number): string {
  let start = 0;
  for (let field = 0; field < count; field++) start = entry.indexOf(" ", start) + 1;
  return entry.slice(start);
}

/** Reads `status --porcelain=v2 -z --branch --no-renames`, whose paths start at the repository's top. */
export function parseStatus(output: string, fromRoot: (path: string) => string): GitStatus {
  const status: GitStatus = { staged: [], unstaged: [], untracked: [] };
  const headers = new Map<string | undefined, string>();

  for (const entry of entriesOf(output)) {
    const [kind, , inIndex, inTree] = entry;
    if (kind === "#") headers.set(entry.split(" ")[1], afterFields(entry, 2));
    // A name that ends in a slash is another repository, not a file.
    if (kind === "?" && !entry.endsWith("/")) status.untracked.push(fromRoot(afterFields(entry, 1)));
    if (kind === "u") status.unstaged.push(fromRoot(afterFields(entry, 10)));
    if (kind === "1") {
      const path = fromRoot(afterFields(entry, 8));
      if (inIndex !== ".") status.staged.push(path);
      if (inTree !== ".") status.unstaged.push(path);
    }
  }

  const branch = headers.get("branch.head");
  if (branch !== undefined && branch !== "(detached)") status.branch = branch;
  const name = headers.get("branch.upstream");
  const distance = /^\+(\d+) -(\d+)$/.exec(headers.get("branch.ab") ?? "");
  if (name && distance) status.upstream = { name, ahead: Number(distance[1]), behind: Number(distance[2]) };
  return status;
}
