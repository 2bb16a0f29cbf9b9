/// <reference lib="es2024.string" />
import type { Part } from "../../core/ports/provider.ts";
import { type Bytes, Chunks } from "../net/fetch.ts";

/** Stands in a request for a string: the text of some parts, end to end. */
export interface Quoted {
  toJSON(): string;
}
export type Quote = (parts: readonly Part[]) => Quoted;

/** `T`, where any free-form string may be `Quoted`. */
export type Sendable<T> = T extends string
  ? T | (string extends T ? Quoted : never)
  : { [Key in keyof T]: Sendable<T[Key]> };

/** A lone surrogate, which no other string in a request holds. */
const HOLE = "\ud800";
const HOLE_JSON = JSON.stringify(HOLE);

const encoder = new TextEncoder();
const encodedParts = new WeakMap<Part, Bytes>();

/** The inside of the JSON string for `part`. Servers refuse a lone surrogate, so it becomes U+FFFD. */
function bytesOf(part: Part): Bytes {
  let bytes = encodedParts.get(part);
  if (!bytes) {
    bytes = encoder.encode(JSON.stringify(part.text.toWellFormed())).subarray(1, -1);
    encodedParts.set(part, bytes);
  }
  return bytes;
}

/** Each chunk costs a write, so older parts are sent this many to a chunk. */
const RUN = 16;

/** By the first of its parts. */
const joinedRuns = new WeakMap<Part, { parts: readonly Part[]; bytes: Bytes }>();

function bytesOfRun(parts: readonly Part[]): Bytes {
  const first = parts[0] as Part;
  const known = joinedRuns.get(first);
  if (known?.parts.every((part, index) => part === parts[index])) return known.bytes;
  const bytes = new Chunks(parts.map(bytesOf)).join();
  // Each part's own bytes become a view of the run's, so that none is held twice.
  let offset = 0;
  for (const part of parts) {
    const start = offset;
    offset += bytesOf(part).length;
    encodedParts.set(part, bytes.subarray(start, offset));
    joinedRuns.delete(part);
  }
  joinedRuns.set(first, { parts, bytes });
  return bytes;
}

function chunksOf(parts: readonly Part[]): Bytes[] {
  const chunks: Bytes[] = [];
  let at = 0;
  for (; at + RUN < parts.length; at += RUN) chunks.push(bytesOfRun(parts.slice(at, at + RUN)));
  return chunks.concat(parts.slice(at).map(bytesOf));
}

/**
 * The JSON of what `build` returns, as a list of chunks. Only the frame around the quoted parts is serialised anew:
 * each part is encoded once in its life, so a request costs what it adds to the one before.
 */
export function jsonChunks(build: (quote: Quote) => object): Bytes[] {
  const holes: (readonly Part[])[] = [];
  const request = build((parts) => ({
    toJSON() {
      holes.push(parts);
      return HOLE;
    },
  }));

  const chunks: Bytes[] = [];
  const encodedFrames = new Map<string, Bytes>();
  for (const [index, between] of JSON.stringify(request).split(HOLE_JSON).entries()) {
    const parts = holes[index];
    const frame = `${index > 0 ? '"' : ""}${between}${parts ? '"' : ""}`;
    const bytes = encodedFrames.get(frame) ?? encoder.encode(frame);
    encodedFrames.set(frame, bytes);
    chunks.push(bytes);
    for (const chunk of chunksOf(parts ?? [])) chunks.push(chunk);
  }
  return chunks;
}
