import { type Failure, fail, messageOf } from "../../core/contracts/result.ts";
import { clip } from "../../core/text/characters.ts";
import { codeOf } from "../system/errors.ts";
import { constraintFailed, unreachable } from "./problems.ts";
import { GIVE_THE_TOKEN } from "./remote-address.ts";

/** The server's codes for a request that it could not get to, or gave up on, and that may work next time. */
const PASSING = /BUSY|LOCKED|TIMEOUT|EXPIRED/;

/** An HTTP status that says nothing of the SQL: it comes from the server's front door, or from a proxy. */
export class TurnedAway extends Error {
  readonly status: number;

  constructor(status: number) {
    super(`it answered HTTP ${status}`);
    this.status = status;
  }
}

export const serverUnreachable = (origin: string, why: string): Failure =>
  unreachable(`The database at ${origin} cannot be reached: ${why}.`, "Check its URL, and that its server is running.");

function causesOf(error: unknown): unknown[] {
  return error instanceof Error && error.cause ? [error, ...causesOf(error.cause)] : [error];
}

/** The Problem for an error from the driver. */
export function serverFailure(origin: string, token: string | undefined, error: unknown): Failure {
  const [code, causes] = [codeOf(error), causesOf(error)];
  const status = error instanceof TurnedAway ? error.status : undefined;
  if (status === 401 || status === 403 || code.startsWith("AUTH_")) {
    const detail = `The database at ${origin} ${token ? "refused the token" : "needs a token"}.`;
    const recovery = token ? "Use one for this database that has not expired and may write." : GIVE_THE_TOKEN;
    return fail(401, "database-token", detail, { recovery });
  }

  // A server may quote the request back.
  const root = causes.at(-1);
  const said = messageOf(root) || codeOf(root);
  const words = clip((token ? said.replaceAll(token, "[token]") : said).replace(/\s+/g, " "), 300).replace(/\.$/, "");
  if (code.startsWith("SQLITE_CONSTRAINT")) return constraintFailed(words);
  if (root instanceof SyntaxError || code === "HRANA_PROTO_ERROR")
    return serverUnreachable(origin, "what answers there is not a libSQL server");

  const wasRefused = causes.some((cause) => /^(Response|HttpServer)Error$/.test((cause as Error)?.name));
  if (!wasRefused || PASSING.test(code)) return serverUnreachable(origin, words);
  return fail(500, "database-failed", `The database at ${origin} failed: ${words}.`, {
    recovery: "Check the server's log, its free space and its quota.",
  });
}
