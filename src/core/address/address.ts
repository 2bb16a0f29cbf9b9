import type { Target } from "../../parser/index.ts";

export interface Address {
  /** `file` for a path. */
  scheme: string;
  /** A worker's name, `~`, or empty. */
  authority: string;
  /** With no leading slash. A final slash means everything below. */
  path: string;
  channel?: string;
  /** Written with no path at all, as `worker://ann` is: it names the authority itself. */
  bare?: boolean;
  /** A URI as it was written, less its channel. */
  raw?: string;
}

/** Resolves `.` and `..` by the text alone. A path that leaves the root keeps its leading `..`. */
export function normalisePath(path: string): string {
  const segments: string[] = [];
  for (const segment of path.split("/")) {
    if (segment === "" || segment === ".") continue;
    if (segment === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop();
    else segments.push(segment);
  }
  return segments.join("/") + (path.endsWith("/") && segments.length > 0 ? "/" : "");
}

export const isOutside = (path: string): boolean => path === ".." || path.startsWith("../");

/** The three characters that a target cannot hold as they are. */
export const decodePath = (path: string): string => path.replace(/%(28|29|3C)/gi, decodeURIComponent);

const redact = (uri: string): string => uri.replace(/^([^:]*:\/\/)[^/?#]*@/, "$1__redacted__@");

/** A file's channel is one word, so the `#` of `C#/main.cs` is part of its name. */
function fileAddress(name: string, fragment: string | undefined): Address {
  const written = fragment === undefined ? name : `${name}#${fragment}`;
  const [, path = written, channel] = /^(.+)#([\w-]+)$/s.exec(written) ?? [];
  return { scheme: "file", authority: "", path: normalisePath(path), channel };
}

export function toAddress(target: Target): Address {
  if (target.kind === "local") return fileAddress(target.raw, target.fragment);
  // Split from the raw text, because URL rules would take the `?` and escape the braces of a glob.
  const [, authority = "", path, channel] = /^[^:]*:\/\/([^/#]*)(\/[^#]*)?(?:#(.*))?$/s.exec(redact(target.raw)) ?? [];
  const { scheme } = target;
  if (scheme === "file") return fileAddress(authority + (path ?? ""), channel);
  return {
    scheme,
    authority,
    path: decodePath(normalisePath(path ?? "")),
    channel,
    bare: path === undefined,
    raw: `${scheme}://${authority}${path ?? ""}`,
  };
}

export function formatAddress({ scheme, authority, path, channel, bare }: Address): string {
  const place = scheme === "file" ? path || "." : `${scheme}://${authority}${bare ? "" : "/"}${path}`;
  return channel === undefined ? place : `${place}#${channel}`;
}

/** A target as rows store it: in its root-relative form, and with no credentials. */
export function displayTarget(target: Target): string {
  const address = toAddress(target);
  if (target.kind === "local" || target.scheme === "file") return formatAddress(address);
  return redact(target.raw);
}
