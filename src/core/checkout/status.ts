import type { GitStatus } from "../ports/git.ts";
import { oneLine } from "../text/characters.ts";
import type { Checkout } from "./checkout.ts";

const PATHS_SHOWN = 8;

function listing(label: string, paths: readonly string[], describe = (path: string): string => path): string[] {
  if (paths.length === 0) return [];
  const more = paths.length > PATHS_SHOWN ? ` +${paths.length - PATHS_SHOWN} more` : "";
  return [oneLine(`${label} (${paths.length}): ${paths.slice(0, PATHS_SHOWN).map(describe).join(", ")}${more}`)];
}

interface Described {
  members: readonly string[];
  /** Each of git's lists, less what is excluded. A write replaces one list and leaves the others as they were. */
  visible: WeakMap<string[], string[]>;
  status?: GitStatus;
  text: string;
}

function describeStatus({ branch, upstream, ...changed }: GitStatus, checkout: Checkout, known: Described): string {
  const visible = (paths: string[]): string[] => {
    const shown = known.visible.get(paths) ?? paths.filter((path) => !checkout.isExcluded(path));
    known.visible.set(paths, shown);
    return shown;
  };
  const untracked = visible(changed.untracked);
  const lines = [
    ...listing("staged", visible(changed.staged)),
    ...listing("unstaged", visible(changed.unstaged)),
    ...listing(
      "untracked members",
      untracked.filter((path) => checkout.has(path)),
      (path) => `${path} (${checkout.includedBy(path) ?? "created"})`,
    ),
    ...listing(
      "untracked (not members)",
      untracked.filter((path) => !checkout.has(path)),
    ),
  ];
  const tracking = upstream ? `, ${upstream.ahead} ahead of and ${upstream.behind} behind ${upstream.name}` : "";
  const head = oneLine(`${branch === undefined ? "detached HEAD" : `branch ${branch}`}${tracking}`);
  return lines.length === 0 ? `${head}, clean` : [head, ...lines].join("\n");
}

const described = new WeakMap<Checkout, Described>();

/** The packet's Git Status section. It is worked out again only when the status or the members have changed. */
export function gitStatusText(checkout: Checkout): string {
  const status = checkout.root.repository?.status;
  if (!status) return "";
  const { members } = checkout;
  const earlier = described.get(checkout);
  const known: Described = earlier?.members === members ? earlier : { members, visible: new WeakMap(), text: "" };
  if (known.status !== status) [known.status, known.text] = [status, describeStatus(status, checkout, known)];
  described.set(checkout, known);
  return known.text;
}
