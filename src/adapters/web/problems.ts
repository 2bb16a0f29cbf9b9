import { type Failure, FencelineError, fail, messageOf, type Problem, problem } from "../../core/contracts/result.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import { codeOf } from "../system/errors.ts";

const QUOTED_LENGTH = 500;

const REASONS: Record<string, string> = {
  ENOTFOUND: "its name has no address",
  EAI_AGAIN: "its name could not be looked up",
  ECONNREFUSED: "it refused the connection",
  ECONNRESET: "it closed the connection early",
  EHOSTUNREACH: "there is no route to it",
  ENETUNREACH: "there is no route to it",
  Z_DATA_ERROR: "its compressed body is damaged",
  Z_BUF_ERROR: "its compressed body is cut short",
};

export const rootCause = (error: unknown): unknown =>
  error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;

/** The start of someone else's text, fit for a one-line message. */
export const quote = (text: string): string => oneLine(clip(text.replace(/\s+/g, " ").trim(), QUOTED_LENGTH));

/** Requests throw, as the streams and libraries under them do. This makes a value of whatever they threw. */
export function failureOf(error: unknown, host: string): Failure {
  if (error instanceof FencelineError) return { ok: false, problem: error.problem };
  const cause = rootCause(error);
  const reason = REASONS[codeOf(cause)] ?? quote(messageOf(cause)).replace(/\.$/, "");
  return fail(502, "transport-failed", `The exchange with ${host} failed: ${reason}.`, {
    recovery: "Check the address and try again, but check first whether a write took effect.",
  });
}

export function remoteError(host: string, status: number, body: string): Problem {
  const said = quote(body);
  // HTTP's syntax has room for statuses that mean nothing.
  const meaningful = status >= 400 && status <= 599 ? status : 502;
  return problem(meaningful, "remote-error", `${host} answered ${status}${said ? `: ${said}` : "."}`);
}

export const tooLarge = (host: string, maxBytes: number): Problem =>
  problem(413, "remote-too-large", `${host} sent more than ${maxBytes} bytes in one piece.`, {
    recovery: "Ask it for less, or fetch it with a command.",
  });
