import { done, type Result } from "../../../core/contracts/result.ts";
import type { Corpus, Found } from "../../../core/ports/search.ts";
import { BOM, decode } from "../../../core/text/encoding.ts";
import { mimetypeOf } from "../../../core/text/mimetypes.ts";
import type { Candidate } from "./ripgrep.ts";
import type { Entry, Shelf } from "./shelf.ts";
import { createTally, type Tally, type Terms } from "./tally.ts";
import { bytesOf, isBinaryFile, isLong, textIn, windowsOf } from "./texts.ts";

export interface Scan extends Terms {
  shelf: Shelf;
  texts: Corpus["texts"];
  candidates: AsyncIterable<Candidate> | Iterable<Candidate>;
  /** Whether a file may be matched a few lines at a time. */
  lineByLine: boolean;
  maxFileBytes: number;
}

/** Throws if the file cannot be searched. A binary file has no pieces. */
async function* piecesOf(
  { shelf, lineByLine, maxFileBytes }: Scan,
  entry: Entry,
  lines?: Uint8Array,
): AsyncGenerator<string> {
  const sifted = lines && decode(lines);
  if (entry.size > maxFileBytes) {
    if (!(await isBinaryFile(shelf, entry))) throw new RangeError("The file is too large.");
  } else if (sifted !== undefined && !sifted.startsWith(BOM)) {
    // Only the file itself can say whether a leading mark is its own or a stray one on a later line.
    if (!(await isBinaryFile(shelf, entry))) yield sifted;
  } else if (lineByLine && isLong(entry)) {
    yield* windowsOf(shelf, entry);
  } else {
    const bytes = await bytesOf(shelf, entry);
    if (bytes) yield textIn(mimetypeOf(entry.path), bytes);
  }
}

async function addFile(job: Scan, tally: Tally, { path, lines }: Candidate): Promise<Result<void>> {
  const mimetype = mimetypeOf(path);
  const entry = (await tally.suits(mimetype)) && (await job.shelf.entry(path));
  if (!entry) return done;
  const subject = { key: path, realPath: entry.realPath, length: entry.size, mimetype };
  const pieces = piecesOf(job, entry, lines);
  for (;;) {
    const piece = await pieces.next().catch(() => tally.skip(path));
    if (!piece || piece.done) return done;
    const added = await tally.add(subject, piece.value);
    if (!added.ok) return added;
  }
}

/** Counts the matches in each text and candidate file. */
export async function scan(job: Scan): Promise<Result<Found>> {
  const tally = createTally(job);
  for (const { key, mimetype, text } of job.texts) {
    const added = await tally.add({ key, mimetype, length: text.length }, text);
    if (!added.ok) return added;
  }
  for await (const candidate of job.candidates) {
    const added = await addFile(job, tally, candidate);
    if (!added.ok) return added;
  }
  return tally.finish();
}
