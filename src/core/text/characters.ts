/** The engine's one measure of size, shown to every model as "tokens". */
export const weightOf = (length: number): number => Math.ceil(length / 2);

const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

export function countCodePoints(text: string): number {
  let count = text.length;
  for (let index = 1; index < text.length; index++) if (isLowSurrogate(text.charCodeAt(index))) count--;
  return count;
}

/** The offset after `count` code points, or undefined if the text has fewer. */
export function skipCodePoints(text: string, count: number): number | undefined {
  let offset = 0;
  for (let left = count; left > 0; left--) {
    if (offset >= text.length) return undefined;
    offset += isLowSurrogate(text.charCodeAt(offset + 1)) ? 2 : 1;
  }
  return offset;
}

/** `offset`, or the one before it if it would cut a character in half. */
export const boundary = (text: string, offset: number): number =>
  offset > 0 && isLowSurrogate(text.charCodeAt(offset)) ? offset - 1 : offset;

/** A slice keeps the whole of its source in memory. This copy does not, so a row or the journal may hold on to it. */
export const detached = (slice: string): string => ` ${slice}`.slice(1);

export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, boundary(text, length))}…`;

/** For names and messages that are shown outside a numbered body, where a line break could pose as a heading. */
export const oneLine = (text: string): string =>
  text.replace(/[\p{Cc}\u2028\u2029]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** The inside of a character class: whatever draws nothing, draws a space without being one, or turns the text around it. */
export const UNSEEN = String.raw`\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800`;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
