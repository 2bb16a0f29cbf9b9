import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import type { Filter } from "../patterns/superset.ts";
import { LINE_FEED } from "./texts.ts";

/** A file that may match. */
export interface Candidate {
  path: string;
  /** Its lines, or parts of lines, that may match, when they were asked for and are few enough to hold. */
  lines?: Uint8Array;
}

export interface Sieve {
  root: string;
  filter: Filter;
}

/** What one command line may hold. */
const ARGUMENT_BYTES = process.platform === "win32" ? 24_000 : 800_000;
export const MAX_LINES_BYTES = 8 << 20;
/** It could wait for ever on a file that has just become a pipe. */
const PATIENCE_MS = 10_000;

// Files are named one by one, so no ignore file applies. They are read as plain bytes, as the matcher reads them.
const FLAGS = "--no-config --no-ignore --max-depth=0 --text --encoding=none --no-mmap --null".split(" ");
const LINES = ["--heading", "--with-filename", "--no-line-number"];
const FLAGS_FOR: Record<Filter["picks"], string[]> = {
  parts: [...LINES, "--only-matching"],
  lines: LINES,
  files: ["--files-with-matches", "--multiline"],
  stretches: ["--files-with-matches", "--null-data"],
};

function batchesOf(paths: readonly string[]): string[][] {
  const starts: number[] = [];
  let bytes = ARGUMENT_BYTES;
  paths.forEach((path, at) => {
    if (bytes >= ARGUMENT_BYTES) {
      starts.push(at);
      bytes = 0;
    }
    bytes += path.length + 9;
  });
  return starts.map((from, at) => paths.slice(from, starts[at + 1]));
}

/**
 * Splits ripgrep's output. Each file is its path and a NUL. If `withLines`, its lines follow, and an empty line comes
 * before the next file. No line of its own is empty, since a filter needs at least one byte.
 */
async function* parse(output: AsyncIterable<Buffer>, withLines: boolean): AsyncGenerator<Candidate> {
  /** Set while its lines are being read. */
  let path: string | undefined;
  let [parts, size]: [Buffer[], number] = [[], 0];
  let lastByte: number | undefined;

  function take(): Buffer | undefined {
    const taken = size > MAX_LINES_BYTES ? undefined : parts.length === 1 ? parts[0] : Buffer.concat(parts);
    [parts, size] = [[], 0];
    return taken;
  }

  /** Where the byte that ends a path or its lines is, or -1. */
  function separatorIn(chunk: Buffer, from: number): number {
    if (path === undefined) return chunk.indexOf(0, from);
    if (from === 0 && lastByte === LINE_FEED && chunk[0] === LINE_FEED) return 0;
    const found = chunk.indexOf("\n\n", from);
    return found < 0 ? found : found + 1;
  }

  for await (const chunk of output) {
    for (let from = 0; from < chunk.length; ) {
      const separator = separatorIn(chunk, from);
      const part = chunk.subarray(from, separator < 0 ? undefined : separator);
      size += part.length;
      if (size <= MAX_LINES_BYTES) parts.push(part);
      if (separator < 0) break;
      from = separator + 1;
      if (path !== undefined) yield { path, lines: take() };
      else if (!withLines) yield { path: String(take()) };
      path = path === undefined && withLines ? String(take()) : undefined;
    }
    lastByte = chunk.at(-1);
  }
  if (path !== undefined) yield { path, lines: take() };
}

/** The files that ripgrep did not search to the end, judging by how it ended. */
function unsearched(paths: string[], status: unknown, complaints: string): string[] {
  if (status === 0 || status === 1) return [];
  const given = new Set(paths);
  const named = complaints
    .trimEnd()
    .split("\n")
    .map((line) => /^rg: (.+?): .*\(os error \d+\)$/.exec(line)?.[1] ?? "");
  return status === 2 && named.every((path) => given.has(path)) ? named : paths;
}

/** Yields what ripgrep reports, and takes out of `doubtful` each file that it reported or ruled out. */
async function* run(
  { root, filter }: Sieve,
  threads: number,
  paths: string[],
  doubtful: Set<string>,
): AsyncGenerator<Candidate> {
  const { rgPath } = await import("@vscode/ripgrep");
  const args = [...FLAGS, ...FLAGS_FOR[filter.picks], `--threads=${threads}`, "--regexp", filter.source, "--"].concat(
    paths,
  );
  const child = spawn(rgPath, args, { cwd: root, env: {}, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
  const status = new Promise((resolve) => child.on("error", resolve).on("exit", resolve));
  const complaints = text(child.stderr).catch(() => "");
  const watchdog = setTimeout(() => child.kill(), PATIENCE_MS);
  try {
    // The last file's lines are only known to be whole once ripgrep has ended.
    let held: Candidate | undefined;
    for await (const candidate of parse(child.stdout, filter.picks === "parts" || filter.picks === "lines")) {
      if (held && doubtful.delete(held.path)) yield held;
      held = candidate;
      watchdog.refresh();
    }
    const left = unsearched(paths, await status, await complaints).filter((path) => doubtful.has(path));
    doubtful.clear();
    for (const path of left) doubtful.add(path);
    if (held && !doubtful.has(held.path)) yield held;
  } finally {
    clearTimeout(watchdog);
    child.kill();
  }
}

/**
 * Rules out files and lines that cannot match. The answer never depends on ripgrep: a file that it fails on, for any
 * reason, is a candidate too, and is passed to `onFailure`.
 */
export async function* sift(
  sieve: Sieve,
  threads: number,
  paths: readonly string[],
  onFailure: (path: string) => void,
): AsyncGenerator<Candidate> {
  for (const batch of batchesOf(paths)) {
    const doubtful = new Set(batch);
    try {
      yield* run(sieve, threads, batch, doubtful);
    } catch {
      // It is not installed, or may not be run here.
    }
    for (const path of doubtful) {
      onFailure(path);
      yield { path };
    }
  }
}
