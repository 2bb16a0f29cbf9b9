import type { Job } from "../contracts/pace.ts";
import { encode } from "./encoding.ts";
import { piecesOf } from "./pieces.ts";
import { applyHunks, type Hunk, shifted } from "./splices.ts";

const COPIED_AT_ONCE = 2 ** 20;

/** Some whole lines, where their bytes are, and the hunks that lie in them, counted from their start. */
interface Section {
  text: string;
  from: number;
  to: number;
  hunks: Hunk[];
}

/** Cuts UTF-8 only where no hunk reaches, so that each section can be changed by itself. The last may be empty. */
export function* sectionsOf(bytes: Uint8Array, hunks: readonly Hunk[]): Generator<Section> {
  let [text, from, start, first, next, reach] = ["", 0, 0, 0, 0, 0];
  for (const piece of piecesOf(bytes)) {
    text += piece.text;
    const end = start + text.length;
    for (let hunk = hunks[next]; hunk && hunk.at < end; hunk = hunks[++next]) reach = hunk.at + hunk.removed.length;
    if (reach >= end || piece.to === bytes.length) continue;
    yield { text, from, to: piece.to, hunks: shifted(hunks.slice(first, next), -start) };
    [text, from, start, first] = ["", piece.to, end, next];
  }
  yield { text, from, to: bytes.length, hunks: shifted(hunks.slice(first), -start) };
}

/** Applies hunks to UTF-8. A large file is never held as text, and what follows its last hunk is not decoded. */
export function* patched(bytes: Uint8Array, hunks: readonly Hunk[]): Job<Uint8Array> {
  const parts: Uint8Array[] = [];
  let [left, read] = [hunks.length, 0];
  for (const { text, from, to, hunks: inside } of sectionsOf(bytes, hunks)) {
    parts.push(inside.length > 0 ? encode(applyHunks(text, inside)) : bytes.subarray(from, to));
    [left, read] = [left - inside.length, to];
    if (left === 0) break;
    yield;
  }
  for (; read < bytes.length; read += COPIED_AT_ONCE) parts.push(bytes.subarray(read, read + COPIED_AT_ONCE));

  const whole = new Uint8Array(parts.reduce((sum, { length }) => sum + length, 0));
  let written = 0;
  for (const part of parts) {
    if (written > 0) yield;
    whole.set(part, written);
    written += part.length;
  }
  return whole;
}
