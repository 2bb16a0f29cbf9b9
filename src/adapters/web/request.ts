import * as v from "valibot";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import { quote } from "./problems.ts";

/** These would change where a request goes, where it ends, or a read into a write. */
const RESERVED_HEADER =
  /^(host|connection|upgrade|content-length|transfer-encoding|expect|x-http-method(-override)?|x-method-override)$/i;

/** No message repeats a value, which may be a secret. */
export const HeaderMap = v.record(
  v.pipe(
    v.string(),
    v.regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a header's name"),
    v.check((name) => !RESERVED_HEADER.test(name), "cannot be set"),
  ),
  v.pipe(v.string("must be a string"), v.trim(), v.regex(/^[\t -~]*$/, "must be one line of ASCII")),
  "must be an object",
);

/** Checks an operation's options. `example` shows the right ones. */
export function readOptions<T>(schema: v.GenericSchema<unknown, T>, options: unknown, example: string): Result<T> {
  const parsed = v.safeParse(schema, options, { abortEarly: true });
  if (parsed.success) return ok(parsed.output);
  const [issue] = parsed.issues;
  const fault = issue.type === "strict_object" ? "is unknown here" : issue.message;
  return fail(400, "invalid-option", `The option ${quote(v.getDotPath(issue) ?? "")} ${fault}.`, {
    recovery: `Write options as in ${example}.`,
  });
}

/** An address that may be requested. It is never repeated in the Problem, since it may hold a password. */
export function readUrl(text: string, schemes: readonly string[], base?: URL): Result<URL> {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (!url || !schemes.includes(url.protocol.slice(0, -1))) {
    return fail(400, "invalid-url", `The address is not a valid ${schemes.join(" or ")} URL.`, {
      recovery: `Write it as ${schemes[0]}://host/path.`,
    });
  }
  if (url.username || url.password) {
    return fail(400, "credentials-in-url", `The address of ${url.host} holds a user name or password.`, {
      recovery: "Leave them out, and send an Authorization header instead.",
    });
  }
  url.hash = "";
  return ok(url);
}

export const HTTP_SCHEMES = ["https", "http"];
export const SOCKET_SCHEMES = ["wss", "ws"];

export interface WebRequest {
  url: URL;
  method: string;
  /** The caller's, in lower case. They go to the origin of `url` and to no other. */
  headers: Record<string, string>;
  body?: Uint8Array<ArrayBuffer>;
}

export const lowerCased = (headers: Record<string, string> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
