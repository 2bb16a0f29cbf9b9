import { spawn } from "node:child_process";

/** A file that may match. */
export interface Candidate {
  path: string;
  /** Its lines that may match, when they were asked for and are few enough to hold. */
  lines?: Uint8Array;
}

export interface Sieve {
  root: string;
  filter: string;
  lineByLine: boolean;
}

/** What one command line may hold. */
const ARGUMENT_BYTES = process.platform === "win32" ? 24_000 : 800_000;
const MAX_LINES_BYTES = 8 << 20;
/** It could wait for ever on a file that has just become a pipe. */
const PATIENCE_MS = 10_000;

// Files are named one by one, so no ignore file applies. They are read as plain bytes, as the matcher reads them.
const FLAGS = "--no-config --no-ignore --max-depth=0 --text --encoding=none --no-mmap --threads=1 --null".split(" ");
const LINES = ["--heading", "--with-filename", "--no-line-number"];
const FILES = ["--files-with-matches", "--multiline"];

function* batchesOf(paths: readonly string[]): Generator<string[]> {
  let [from, bytes] = [0, 0];
  for (const [at, path] of paths.entries()) {
    bytes += path.length + 9;
    if (bytes < ARGUMENT_BYTES && at < paths.length - 1) continue;
    yield paths.slice(from, at + 1);
    [from, bytes] = [at + 1, 0];
  }
}

/** Each file is its path and a NUL. With lines, they follow, and an empty line comes before the next file. */
async function* parse(output: AsyncIterable<Buffer>, withLines: boolean): AsyncGenerator<Candidate> {
  let path: string | undefined;
  let parts: Buffer[] = [];
  let size = 0;
  let atLineStart = false;

  function take(): Buffer | undefined {
    const taken = size > MAX_LINES_BYTES ? undefined : parts.length === 1 ? parts[0] : Buffer.concat(parts);
    [parts, size] = [[], 0];
    return taken;
  }

  for await (const chunk of output) {
    for (let from = 0; from < chunk.length; ) {
      const isSplit = path !== undefined && from === 0 && atLineStart && chunk[0] === 10;
      const found = isSplit ? 0 : chunk.indexOf(path === undefined ? 0 : "\n\n", from);
      const end = found < 0 ? chunk.length : path === undefined || isSplit ? found : found + 1;
      size += end - from;
      if (size <= MAX_LINES_BYTES) parts.push(chunk.subarray(from, end));
      from = end + 1;
      if (found < 0) break;
      if (path !== undefined) yield { path, lines: take() };
      path = path === undefined ? String(take()) : undefined;
      if (path === undefined || withLines) continue;
      yield { path };
      path = undefined;
    }
    atLineStart = chunk.at(-1) === 10;
  }
  if (path !== undefined) yield { path, lines: take() };
}

/** Returns whether every file was searched. */
async function* run({ root, filter, lineByLine }: Sieve, paths: string[]): AsyncGenerator<Candidate, boolean> {
  const { rgPath } = await import("@vscode/ripgrep");
  const child = spawn(rgPath, [...FLAGS, ...(lineByLine ? LINES : FILES), "--regexp", filter, "--", ...paths], {
    cwd: root,
    env: {},
    stdio: ["ignore", "pipe", "ignore"],
    windowsHide: true,
  });
  const status = new Promise((resolve) => child.on("error", resolve).on("exit", resolve));
  const watchdog = setTimeout(() => child.kill(), PATIENCE_MS);
  try {
    // The last file's lines are only known to be whole once ripgrep has ended well.
    let held: Candidate | undefined;
    for await (const candidate of parse(child.stdout, lineByLine)) {
      if (held) yield held;
      held = candidate;
      watchdog.refresh();
    }
    const complete = (await status) === 0 || (await status) === 1;
    if (held && complete) yield held;
    return complete;
  } finally {
    clearTimeout(watchdog);
    child.kill();
  }
}

/**
 * Rules out files and lines that cannot match. If ripgrep fails for any reason, the files it did not report are
 * candidates too, and `onFailure` is called: the answer never depends on it.
 */
export async function* sift(sieve: Sieve, paths: readonly string[], onFailure: () => void): AsyncGenerator<Candidate> {
  for (const batch of batchesOf(paths)) {
    const reported = new Set<string>();
    const candidates = run(sieve, batch);
    try {
      for (;;) {
        const next = await candidates.next().catch(() => ({ done: true as const, value: false }));
        if (!next.done) {
          reported.add(next.value.path);
          yield next.value;
        } else if (next.value) break;
        else {
          onFailure();
          yield* batch.filter((path) => !reported.has(path)).map((path) => ({ path }));
          break;
        }
      }
    } finally {
      await candidates.return(false);
    }
  }
}
