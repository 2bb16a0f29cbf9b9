import type { Formats } from "../../core/ports/formats.ts";

/** Every IP address that a host name has. */
export type Resolver = (hostname: string) => Promise<string[]>;

export interface Network {
  /** Whether an address that is not public may be dialled. A function decides for each one. */
  allowPrivateNetwork: boolean | ((address: string) => boolean);
  /** By default, the system's. */
  resolver?: Resolver;
}

export interface WebOptions extends Network {
  /** The most that a page, an event or a frame may hold, after decompression. */
  maxBytes: number;
  formats: Formats;
  /** How long a server may say nothing before its answer is given up. An open stream may be quiet for ever. */
  silenceMs?: number;
}

export const SILENCE_MS = 30_000;
