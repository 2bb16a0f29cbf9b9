import type { ProviderFailure } from "../../core/ports/provider.ts";
import { failure, misaddressed, type Peer, quote, sentence } from "./failures.ts";
import { at, known, textAt } from "./fields.ts";
import { NEVER_FITS, NO_CREDIT, OVER_QUOTA, OVERFLOW, WRONG_KEY, waitIn, windowIn } from "./wording.ts";

/** An error that a server sent, as a response or as an event in a stream. */
export interface Rejection {
  /** Absent inside a stream. */
  status?: number;
  /** Parsed if it was JSON. */
  body: unknown;
  header?(name: string): string | null | undefined;
}

const LONGEST_READ = 8192;
const PASSING_STATUSES = new Set([408, 409, 425, 429, 498]);

const STATUS_OF_TYPE = new Map([
  ["invalid_request_error", 400],
  ["authentication_error", 401],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
  ["overloaded_error", 529],
]);

/** The error inside a body: nested, flat, a bare string, or the first of a list. */
const errorIn = (body: unknown): unknown => at(body, "error") ?? at(body, 0, "error") ?? body;

const textOf = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

const messageIn = (error: unknown): string => textAt(error, "message") ?? textAt(error, "detail") ?? textOf(error);

/** An error inside a stream stands for a status. One that names none broke a request that had been accepted. */
function impliedStatus(error: unknown): number {
  const numbers = [at(error, "code"), at(error, "status"), at(error, "status_code")].map(Number);
  const named = STATUS_OF_TYPE.get(textAt(error, "code") ?? "") ?? STATUS_OF_TYPE.get(textAt(error, "type") ?? "");
  return numbers.find((code) => code >= 400 && code < 600) ?? named ?? 502;
}

function redirected(peer: Peer, location: string): ProviderFailure {
  const target = quote(peer, location.split(/[?#]/)[0] ?? "") || "nowhere";
  return misaddressed(peer, `a redirect to ${target}, which is not followed`);
}

export function rejected(peer: Peer, rejection: Rejection): ProviderFailure {
  const { body, header = () => undefined } = rejection;
  const error = errorIn(body);
  const status = rejection.status ?? impliedStatus(error);
  if (status < 400) return redirected(peer, header("location") ?? "");

  const message = messageIn(error);
  // Codes and nested metadata count as words too.
  const words = `${message.slice(0, LONGEST_READ)} ${textOf(body).slice(0, LONGEST_READ)}`;
  const retryAfterMs = waitIn(header, words);
  const says = (what: string, cause = message): string =>
    sentence(`${peer.name} ${what} (${status})`, quote(peer, cause));

  if (status === 413 || (status === 429 ? NEVER_FITS : OVERFLOW).test(words)) {
    const recovery = "Shorten the prompt, or choose a model with a larger window.";
    const overflow = failure("overflow", 413, "context-overflow", says("found the prompt too long"), recovery);
    return { ...overflow, ...known({ contextWindow: windowIn(words) }) };
  }
  if (status === 402 || NO_CREDIT.test(words) || (retryAfterMs === undefined && OVER_QUOTA.test(words))) {
    const recovery = "Add credit or raise the account's limit, or choose another model.";
    return failure("quota", 402, "quota-spent", says("reports that the quota is spent"), recovery);
  }
  if (status === 401 || status === 403 || WRONG_KEY.test(words)) {
    // This is the error that quotes the key, and a key that we do not know cannot be taken out of it.
    const detail = says("denied access", peer.secrets ? message : "");
    return failure("fatal", status === 403 ? 403 : 401, "key-refused", detail, peer.keyAdvice);
  }
  if (PASSING_STATUSES.has(status) || (status >= 500 && status !== 501)) {
    const [name, what] = status === 429 ? ["rate-limited", "is limiting requests"] : ["provider-failed", "failed"];
    return { ...failure("transient", status, name, says(what), "Try again later."), ...known({ retryAfterMs }) };
  }
  if (status === 404) {
    const recovery = `Check the model's name and the base URL${peer.address ? `, ${peer.address}` : ""}.`;
    return failure("fatal", 404, "model-not-found", says(`did not find ${peer.model}`), recovery);
  }
  const recovery = "Check that this model takes the effort and output limit that are set.";
  return failure("fatal", status, "request-rejected", says("rejected the request"), recovery);
}
