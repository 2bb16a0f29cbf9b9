import type { Packet, Part } from "../../core/ports/provider.ts";

/** One text block of a message. A marked block asks the server to cache the prompt up to its end. */
export interface Block {
  part: Part;
  marked: boolean;
}

export const hasText = (text: string): boolean => /\S/.test(text);

/** The user message's parts, for servers that take it as one string. */
export const userParts = ({ log, tail }: Packet): Part[] => (tail ? [...log, { text: tail }] : [...log]);

/** The user message as blocks. The tail changes with every request and is never marked; a blank block is refused. */
export const userBlocks = (packet: Packet, isMarked: (index: number) => boolean): Block[] =>
  userParts(packet)
    .map((part, index) => ({ part, marked: index < packet.log.length && isMarked(index) }))
    .filter(({ part }) => hasText(part.text));

/** Places markers for a cache that allows four a request, one of which the system message takes. */
export interface CacheMarks {
  blocks(packet: Packet): Block[];
  /** The server answered, and so now holds this prompt. */
  stored(packet: Packet): void;
}

export function cacheMarks(): CacheMarks {
  // What came before each part when it was last sent. Keyed weakly, it serves any number of conversations and forks.
  const sentAfter = new WeakMap<Part, Part>();
  return {
    blocks(packet) {
      const { system, log } = packet;
      const firstChanged = log.findIndex((part, index) => sentAfter.get(part) !== (log[index - 1] ?? system));
      // The newest part writes the next entry, and the one before it reads the last. After an edit that entry is
      // lost, and the last unchanged part finds the longest one left.
      return userBlocks(packet, (index) => index >= log.length - 2 || index === firstChanged - 1);
    },
    stored({ system, log }) {
      for (const [index, part] of log.entries()) sentAfter.set(part, log[index - 1] ?? system);
    },
  };
}
