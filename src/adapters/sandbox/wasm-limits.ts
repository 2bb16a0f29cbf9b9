// No runtime can bound a memory that a module defines for itself, so the bound is written into the module's bytes.

const HEADER_BYTES = 8;
const SECTION = { type: 1, table: 4, memory: 5, tag: 13 };
const FUNCTION_TYPE = 0x60;
/** The number and vector types, `funcref` and `externref`. */
const PLAIN_TYPES = new Set([0x7f, 0x7e, 0x7d, 0x7c, 0x7b, 0x70, 0x6f]);
const HAS_MAXIMUM = 1;
const MOST_PAGES = 65_536;
const MOST_TABLES = 4;
const MOST_TABLE_ENTRIES = 65_536;

const OUTSIDE_MEMORY = "The module uses garbage collection or exceptions, whose memory cannot be bounded.";

interface Reader {
  done(): boolean;
  byte(): number;
  /** An unsigned LEB128 number. */
  number(): number;
  take(length: number): Uint8Array;
}

function readerOf(bytes: Uint8Array): Reader {
  let at = 0;
  const byte = (): number => bytes[at++] ?? 0;
  function number(): number {
    const low = byte();
    return low < 128 ? low : low - 128 + 128 * number();
  }
  function take(length: number): Uint8Array {
    at += length;
    return bytes.subarray(at - length, at);
  }
  return { done: () => at >= bytes.length, byte, number, take };
}

const encoded = (value: number): number[] =>
  value < 128 ? [value] : [128 + (value % 128), ...encoded(Math.floor(value / 128))];

function hasPlainTypes(section: Reader): boolean {
  const isPlainList = (): boolean => section.take(section.number()).every((type) => PLAIN_TYPES.has(type));
  for (let left = section.number(); left > 0; left--)
    if (section.byte() !== FUNCTION_TYPE || !isPlainList() || !isPlainList()) return false;
  return true;
}

/** Reads a pair of limits, and writes it again with a maximum no higher than `most`. */
function capped(section: Reader, most: number, unit: string): number[] | string {
  const flags = section.byte();
  if (flags > HAS_MAXIMUM) return "The module has a shared or 64-bit memory or table, and may have neither.";
  const least = section.number();
  if (least > most) return `The module starts with ${least} ${unit}, and may have ${most}.`;
  const maximum = flags === HAS_MAXIMUM ? Math.min(section.number(), most) : most;
  return [HAS_MAXIMUM, ...encoded(least), ...encoded(maximum)];
}

function cappedMemory(section: Reader, pages: number): Uint8Array | string {
  if (section.number() !== 1) return "The module must have exactly one memory.";
  const limits = capped(section, Math.min(pages, MOST_PAGES), "pages of memory");
  return typeof limits === "string" ? limits : Uint8Array.of(1, ...limits);
}

function cappedTables(section: Reader): Uint8Array | string {
  const count = section.number();
  if (count > MOST_TABLES) return `The module has ${count} tables, and may have ${MOST_TABLES}.`;
  const body = [count];
  for (let left = count; left > 0; left--) {
    const type = section.byte();
    const limits = PLAIN_TYPES.has(type) ? capped(section, MOST_TABLE_ENTRIES, "table entries") : OUTSIDE_MEMORY;
    if (typeof limits === "string") return limits;
    body.push(type, ...limits);
  }
  return Uint8Array.from(body);
}

function limitedSection(id: number, body: Uint8Array, pages: number): Uint8Array | string {
  if (id === SECTION.memory) return cappedMemory(readerOf(body), pages);
  if (id === SECTION.table) return cappedTables(readerOf(body));
  return id === SECTION.tag || (id === SECTION.type && !hasPlainTypes(readerOf(body))) ? OUTSIDE_MEMORY : body;
}

/** Takes a valid module, and gives one that cannot grow past `pages`, or the reason why there is none. */
export function withLimits(bytes: Uint8Array, pages: number): Uint8Array<ArrayBuffer> | string {
  const module = readerOf(bytes);
  const parts = [module.take(HEADER_BYTES)];
  while (!module.done()) {
    const id = module.byte();
    const body = limitedSection(id, module.take(module.number()), pages);
    if (typeof body === "string") return body;
    parts.push(Uint8Array.of(id, ...encoded(body.length)), body);
  }
  return Buffer.concat(parts);
}
