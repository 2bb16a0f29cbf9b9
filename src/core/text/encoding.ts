export const BOM = "\uFEFF";

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

/** UTF-8 with any byte-order mark kept. Bytes that are not UTF-8 become U+FFFD. */
export const decode = (bytes: Uint8Array): string => decoder.decode(bytes);

export const encode = (text: string): Uint8Array => encoder.encode(text);

export const sameBytes = (a: Uint8Array, b: Uint8Array): boolean =>
  a.length === b.length && a.every((byte, index) => byte === b[index]);

/** Whether writing `text` back would give the bytes it was decoded from. */
export const roundTrips = (text: string, bytes: Uint8Array): boolean =>
  !text.includes("\uFFFD") || sameBytes(encode(text), bytes);
