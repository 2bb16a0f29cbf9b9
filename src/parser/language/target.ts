import type { Target, UrlTarget } from "../types.ts";

const SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;

/**
 * Splits an address, given without its parentheses and escapes, into a local path or a URL.
 * Returns undefined for empty text, and for text that starts with `scheme://` but is no URL.
 */
export function parseTarget(raw: string): Target | undefined {
  if (raw === "") return undefined;
  if (SCHEME.test(raw)) return parseUrl(raw);
  const hash = raw.indexOf("#");
  return hash > 0 ? { kind: "local", raw: raw.slice(0, hash), fragment: raw.slice(hash + 1) } : { kind: "local", raw };
}

/** Several URLs in one slot need not make one URL together. The engine splits `raw`; the parts are the first's. */
export function parseTargetGroup(raw: string): Target | undefined {
  const members = raw.split(/[\s,]+/).filter(Boolean);
  const [first, ...rest] = members.map((member) => (SCHEME.test(member) ? parseUrl(member) : undefined));
  return first && rest.every(Boolean) ? { ...first, raw } : undefined;
}

function parseUrl(raw: string): UrlTarget | undefined {
  const url = URL.parse(raw);
  if (!url) return undefined;
  const [address, fragment] = splitAt(raw, "#");
  const [path, query] = splitAt(address, "?");
  return {
    kind: "url",
    raw,
    scheme: url.protocol.slice(0, -1),
    username: url.username || null,
    password: url.password || null,
    hostname: url.hostname || null,
    port: url.port ? Number(url.port) : null,
    pathname: restoreGlob(url.pathname, path),
    query,
    fragment,
  };
}

/** `URL` percent-encodes some glob characters, and runtimes differ on which. */
const restoreGlob = (pathname: string, written: string): string =>
  pathname.replace(/%(?:7B|7C|7D|5E)/g, (code) => (written.includes(code) ? code : decodeURIComponent(code)));

function splitAt(text: string, separator: string): [before: string, after: string | null] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, null] : [text.slice(0, at), text.slice(at + 1)];
}

export const unescapeTarget = (written: string): string =>
  written.includes("\\") ? written.replace(/\\([\\()])/g, "$1") : written;

export const escapeTarget = (raw: string): string =>
  raw.replace(/[\\()]/g, "\\$&").replace(/[<\n]/g, encodeURIComponent);

export function writeTarget(target: Target): string {
  const channel = target.kind === "local" && target.fragment !== undefined ? `#${target.fragment}` : "";
  return `(${escapeTarget(target.raw + channel)})`;
}
