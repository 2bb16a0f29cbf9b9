import canonicalize from "canonicalize";
import { ulid } from "ulid";
import * as v from "valibot";
import type { System } from "../ports/system.ts";

/** A prefix, a colon and a ULID. A name is never one. */
export const Identifier = (prefix: string) =>
  v.pipe(v.string(), v.regex(new RegExp(`^${prefix}:[0-9A-HJKMNP-TV-Z]{26}$`), `identifier: ${prefix}:<ULID>`));

export function newIdentifier(prefix: string, system: System): string {
  const noise = [...system.randomId(16)];
  return `${prefix}:${ulid(Math.max(1, system.now()), () => (Number.parseInt(noise.pop() ?? "0", 36) % 32) / 32)}`;
}

export const Digest = v.pipe(v.string(), v.regex(/^sha256:[0-9a-f]{64}$/, "identifier: sha256:<64 hex digits>"));

/** RFC 8785. */
export const canonical = (value: object): string => canonicalize(value) as string;

export const digestOfBytes = (bytes: Uint8Array | string, system: Pick<System, "digest">): string =>
  `sha256:${system.digest(bytes)}`;

export const digestOf = (value: object, system: Pick<System, "digest">): string =>
  digestOfBytes(canonical(value), system);
