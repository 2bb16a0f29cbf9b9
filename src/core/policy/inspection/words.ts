import { instant } from "../../decisions/documents.ts";
import type { Signing } from "./entries.ts";

/** A value, on one line. */
export function written(value: unknown): string {
  if (value === null || value === undefined) return "unset";
  if (typeof value !== "object") return String(value);
  const parts = Array.isArray(value)
    ? value.map(nested)
    : Object.entries(value).flatMap(([name, part]) => (part === undefined ? [] : `${name}=${nested(part)}`));
  return parts.join(", ") || "none";
}

const nested = (value: unknown): string =>
  typeof value === "object" && value !== null ? `(${written(value)})` : written(value);

/** Enough of a key or a digest to tell it from the others. */
export const shortened = (text: string): string =>
  text.replace(/^((?:ed25519|sha256):[0-9a-f]{12})[0-9a-f]{52}$/, "$1");

export const signerOf = ({ key, operator }: Signing): string =>
  key ? shortened(key) : `${operator} (no longer an operator)`;

export const instantIfAny = (ms: number): string | undefined => (Number.isFinite(ms) ? instant(ms) : undefined);
