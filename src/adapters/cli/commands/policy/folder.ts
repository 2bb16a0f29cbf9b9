// Policy as it lies on disk.
import {
  closeSync,
  constants,
  fstatSync,
  opendirSync,
  openSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { basename, isAbsolute, join, relative, resolve, sep } from "node:path";
import { FencelineError, refusal, unwrap } from "../../../../core/contracts/result.ts";
import { fixed } from "../../../../core/decisions/bounds.ts";
import { tooLarge } from "../../../../core/decisions/documents.ts";
import { refuse } from "../../../../core/decisions/refusals.ts";
import { packable } from "../../../../core/policy/packages/pack.ts";
import { attempt, reasonOf } from "../../../system/errors.ts";
import { system } from "../../../system/index.ts";

const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

/** Entries that are looked at, packed or not, before a folder is taken for the wrong one. */
const MOST_ENTRIES = 16 * fixed("packageFiles");

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof FencelineError) throw error;
    throw refusal(400, "unreadable-file", `${path} cannot be read: ${reasonOf(error)}.`, "Check the path.");
  }
}

const notPlain = (path: string, boundary: string): never =>
  unwrap(
    refuse("contract/invalid", `${path} is a link, or is not a plain file.`, {
      boundary,
      recovery: "Put the file itself there.",
    }),
  );

/** A file's bytes, if it is a plain one of at most `room`. It is measured before it is read. */
export function readWithin(path: string, room: number, boundary: string): Uint8Array {
  return reading(path, () => {
    const file = openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
      const stats = fstatSync(file);
      if (!stats.isFile()) notPlain(path, boundary);
      if (stats.size > room) unwrap(tooLarge(`With ${path}, the package`, "packageBytes", boundary));
      return readFileSync(file);
    } finally {
      closeSync(file);
    }
  });
}

/** The paths of a folder's files, as they are found. */
function* walk(root: string, folder: string, boundary: string, seen: { entries: number }): Generator<string> {
  const listing = reading(join(root, folder), () => opendirSync(join(root, folder)));
  try {
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) {
      const path = folder + entry.name;
      if (++seen.entries > MOST_ENTRIES) unwrap(tooLarge("The folder", "packageFiles", boundary));
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      if (entry.isDirectory()) yield* walk(root, `${path}/`, boundary, seen);
      else if (entry.isFile()) yield path;
      else notPlain(join(root, path), boundary);
    }
  } finally {
    listing.closeSync();
  }
}

/** The files that would be packed, by path. No others are read. */
export function readFolder(root: string, boundary = "package-pack"): Record<string, Uint8Array> {
  const files: [string, Uint8Array][] = [];
  let room = fixed("packageBytes");
  for (const path of walk(root, "", boundary, { entries: 0 })) {
    if (packable(new Map([[path, new Uint8Array()]])).size === 0) continue;
    if (files.length >= fixed("packageFiles")) unwrap(tooLarge("The folder", "packageFiles", boundary));
    const bytes = readWithin(join(root, path), room, boundary);
    room -= bytes.length;
    files.push([path, bytes]);
  }
  return Object.fromEntries(files);
}

/** A link that lies where the file goes is not written through. */
export function writeOver(path: string, text: string): void {
  try {
    const file = openSync(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0o666);
    writeFileSync(file, text);
    closeSync(file);
  } catch (error) {
    throw refusal(
      400,
      "unwritable-file",
      `${path} cannot be written: ${reasonOf(error)}.`,
      "Check the path, and that it is no link.",
    );
  }
}

/** `My Rules (v2)` is `my-rules-v2`. A name with nothing to keep gets a digest, so that two such do not replace each other. */
export function nameOf(folder: string): string {
  const own = basename(resolve(folder));
  const name = own
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, (gap) => (/^[._]$/.test(gap) ? gap : "-"))
    .slice(0, 64)
    .replace(/^[._-]|[._-]$/g, "");
  return name || `policy-${system.digest(own).slice(0, 8)}`;
}

/** Whether a folder is in or under one of the roots, with no `..` and no link on the way down from it. */
export function isUnder(roots: readonly string[], folder: string): boolean {
  const real = (path: string): string | undefined => attempt(() => realpathSync(path));
  const isBelow = (root: string, from: string): boolean => {
    const below = relative(from, resolve(folder));
    return below.split(sep)[0] !== ".." && !isAbsolute(below) && real(folder) === join(root, below);
  };
  // A relative root would be in whichever checkout the command is run in.
  return (
    !folder.split(/[\\/]/).includes("..") &&
    roots.filter(isAbsolute).some((given) => {
      const root = real(given);
      return root !== undefined && (isBelow(root, given) || isBelow(root, root));
    })
  );
}
