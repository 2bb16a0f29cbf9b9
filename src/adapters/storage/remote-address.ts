import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";

/** Whether a database's location is the URL of a server, rather than a file. */
export const isRemote = (location: string): boolean =>
  /^\s*(?:libsql:|https?:|wss?:|(?!file:)[a-z][a-z\d+.-]+:\/\/)/i.test(location);

export const GIVE_THE_TOKEN = "Give the database's token as FENCELINE_DB_TOKEN, or as `authToken` beside its `url`.";

const SCHEMES = ["libsql:", "https:", "wss:", "http:", "ws:"];
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

// A URL can hold a secret, so no message repeats one.
const invalid = (why: string, recovery: string): Failure =>
  fail(400, "invalid-database", `The database URL ${why}.`, { recovery });

/** The HTTP or WebSocket URL that requests go under. */
export function serverAt(location: string): Result<URL> {
  const usual = "Write libsql://host, https://host or wss://host.";
  if (!isRemote(location)) return invalid("names no server", usual);
  const url = URL.canParse(location) ? new URL(location) : undefined;
  if (!url?.host) return invalid("is not a valid URL", usual);
  const { protocol, host, hostname, pathname, search } = url;
  if (!SCHEMES.includes(protocol)) return invalid(`starts with ${protocol}//, which libSQL does not speak`, usual);

  // A URL is shown in process lists and in the command that resumes a run, so it is no place for a token.
  if (url.username || url.password || url.searchParams.has("authToken"))
    return invalid("holds credentials", GIVE_THE_TOKEN);
  const waivesTls = protocol === "libsql:" && search === "?tls=0";
  if (url.hash || (search && !waivesTls)) return invalid("has a query or a fragment", usual);
  if (["http:", "ws:"].includes(protocol) && !LOOPBACK.test(hostname)) {
    return invalid(
      "would send the journal to another machine unencrypted",
      "Use https:// or wss://, or libsql://host:port?tls=0 on a network that you trust.",
    );
  }
  const scheme = protocol === "libsql:" ? (waivesTls ? "http:" : "https:") : protocol;
  const base = `${scheme}//${host}${pathname.replace(/\/?$/, "/")}`;
  return URL.canParse(base) ? ok(new URL(base)) : invalid("is not a valid URL", usual);
}
