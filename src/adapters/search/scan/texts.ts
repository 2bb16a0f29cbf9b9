import { unwrap } from "../../../core/contracts/result.ts";
import { decode, withoutBom } from "../../../core/text/encoding.ts";
import { isBinary, mimetypeOf, SNIFF_BYTES } from "../../../core/text/mimetypes.ts";
import { FORMATS, isProjected } from "../../formats/table.ts";
import type { Entry, Shelf } from "./shelf.ts";

const WINDOW_BYTES = 1 << 20;
export const LINE_FEED = 10;

const PROJECTED = new Set([...FORMATS.keys()].filter(isProjected));

/** Its text is not its bytes. */
export const isProjectedFile = (path: string): boolean => PROJECTED.has(mimetypeOf(path));

/** A text that may have a second channel gets no listing, since that is listed too. */
export const hasOneChannel = (mimetype: string): boolean => !FORMATS.get(mimetype)?.readable;

/** Whether it has no text, not even through a projection. */
export const isBinaryFile = async (shelf: Shelf, entry: Entry): Promise<boolean> =>
  isBinary(await shelf.bytes(entry, 0, SNIFF_BYTES)) && !isProjectedFile(entry.path);

/** All of a file, or undefined if it has no text. Throws if it cannot be read. */
export async function bytesOf(shelf: Shelf, entry: Entry): Promise<Uint8Array | undefined> {
  if (entry.size > 8 * SNIFF_BYTES && (await isBinaryFile(shelf, entry))) return undefined;
  const bytes = await shelf.bytes(entry, 0, entry.size);
  return isBinary(bytes) && !isProjectedFile(entry.path) ? undefined : bytes;
}

/** The text that READ shows. Throws if a projection fails. */
export async function textIn(mimetype: string, bytes: Uint8Array): Promise<string> {
  const projection = PROJECTED.has(mimetype) && (await FORMATS.get(mimetype)?.project?.(bytes));
  return projection ? unwrap(projection) : withoutBom(decode(bytes));
}

export const isLong = ({ path, size }: Entry): boolean => size > WINDOW_BYTES && !isProjectedFile(path);

/** The same text in runs of whole lines, so that a long file is never all in memory. */
export async function* windowsOf(shelf: Shelf, entry: Entry): AsyncGenerator<string> {
  if (await isBinaryFile(shelf, entry)) return;
  for (let from = 0, length = WINDOW_BYTES; from < entry.size; ) {
    const bytes = await shelf.bytes(entry, from, length);
    const end = bytes.length < length ? bytes.length : bytes.lastIndexOf(LINE_FEED) + 1;
    if (bytes.length === 0) return;
    if (end > 0) {
      const text = decode(bytes.subarray(0, end));
      yield from === 0 ? withoutBom(text) : text;
    }
    from += end;
    length = end > 0 ? WINDOW_BYTES : length * 4;
  }
}
