export const BOM = "\uFEFF";

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

/** UTF-8 with any byte-order mark kept. Bytes that are not UTF-8 become U+FFFD. */
export const decode = (bytes: Uint8Array): string => decoder.decode(bytes);

export const encode = (text: string): Uint8Array => encoder.encode(text);

export const withoutBom = (text: string): string => (text.startsWith(BOM) ? text.slice(1) : text);

export const bytesAfterBom = (bytes: Uint8Array): Uint8Array =>
  sameBytes(bytes.subarray(0, 3), encode(BOM)) ? bytes.subarray(3) : bytes;

const viewOf = ({ buffer, byteOffset, length }: Uint8Array): DataView => new DataView(buffer, byteOffset, length);

/** Null stands for an absent file. */
export function sameBytes(a: Uint8Array | null, b: Uint8Array | null): boolean {
  if (!a || !b) return a === b;
  if (a.length !== b.length) return false;
  const [left, right] = [viewOf(a), viewOf(b)];
  let index = 0;
  for (; index + 4 <= a.length; index += 4) if (left.getInt32(index) !== right.getInt32(index)) return false;
  for (; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

/** Whether writing `text` back would give the bytes it was decoded from. */
export const roundTrips = (text: string, bytes: Uint8Array): boolean =>
  !text.includes("\uFFFD") || sameBytes(encode(text), bytes);
