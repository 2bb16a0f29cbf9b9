/// <reference lib="es2024.string" />
import { messageOf, problem } from "../../core/contracts/result.ts";
import type { ProviderFailure } from "../../core/ports/provider.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import { at, textAt } from "./fields.ts";

/** The other end of a request, as a message may speak of it. */
export interface Peer {
  /** Starts a sentence. */
  name: string;
  model: string;
  /** The base URL without its query. */
  address?: string;
  /** What to do about a refused key. */
  keyAdvice: string;
  /** Removed from whatever the server or the network says. Absent if we were not told the key. */
  secrets?: readonly string[];
}

const LONGEST_QUOTE = 400;
/** Anything shorter is a placeholder, and removing it would only garble the message. */
const SHORTEST_SECRET = 4;
const KEY_LIKE = /(?<=Bearer )[^\s"']{8,}|\bsk-[\w*-]{8,}/g;

const NO_CONNECTION =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|connect ETIMEDOUT|CONNECT_TIMEOUT|Connection(?:R| r)efused|FailedToOpenSocket|dns error|\(Connect\)|CERT|EPROTO|ERR_SSL/;

/** Someone else's words, made fit for a one-line message. Keys go first, or clipping could leave half of one. */
export function quote({ secrets = [] }: Peer, words: string): string {
  let text = words;
  for (const secret of secrets.filter(({ length }) => length >= SHORTEST_SECRET)) {
    for (const form of [secret, encodeURIComponent(secret.toWellFormed())]) text = text.replaceAll(form, "[key]");
  }
  const line = text.replace(KEY_LIKE, "[key]").replace(/\s+/g, " ").trim();
  return oneLine(clip(line, LONGEST_QUOTE)).toWellFormed();
}

/** `lead`, and then the cause if there is one, as a sentence. */
export const sentence = (lead: string, cause: string): string =>
  `${lead}${cause && `: ${cause}`}`.replace(/(?<![.!?…])$/, ".");

export function failure(
  kind: ProviderFailure["kind"],
  status: number,
  name: string,
  detail: string,
  recovery: string,
): ProviderFailure {
  const retryable = kind === "transient" || kind === "unreachable";
  return { kind, problem: problem(status, name, detail, { recovery, retryable }) };
}

export const aborted = (): ProviderFailure =>
  failure("fatal", 499, "request-aborted", "The request to the model was cancelled.", "Send it again if it is wanted.");

export const silent = ({ name }: Peer, ms: number): ProviderFailure =>
  failure(
    "transient",
    504,
    "provider-silent",
    `${name} sent nothing for ${ms / 1000} s.`,
    "If the model needs longer, raise providerTimeoutMs.",
  );

export const interrupted = (peer: Peer, cause: string): ProviderFailure =>
  failure(
    "transient",
    502,
    "reply-interrupted",
    sentence(`${peer.name} did not complete its reply`, quote(peer, cause)),
    "Try again.",
  );

export const refused = (peer: Peer, reason: string): ProviderFailure =>
  failure(
    "fatal",
    422,
    "model-refused",
    sentence(`${peer.name} declined to answer`, quote(peer, reason)),
    "Reword the task, or choose another model.",
  );

export const misaddressed = ({ name, address }: Peer, what: string): ProviderFailure =>
  failure(
    "fatal",
    502,
    "wrong-address",
    `${name}${address ? ` at ${address}` : ""} answered with ${what}.`,
    "Set the base URL to the API's own address, which usually ends in /v1.",
  );

/** A request or its stream threw. Runtimes wrap the real error in others, each in its own way. */
export function disconnected(peer: Peer, error: unknown): ProviderFailure {
  const chain = [error, at(error, "cause"), at(error, "cause", "cause"), at(error, "cause", "cause", "cause")];
  const errors = chain.filter((link) => link !== undefined);
  const cause = messageOf(errors.at(-1)) || (textAt(errors.at(-1), "code") ?? "");
  const neverConnected = errors.some((link) => NO_CONNECTION.test(`${textAt(link, "code")} ${messageOf(link)}`));
  if (!neverConnected) return interrupted(peer, `the connection failed (${cause})`);

  const lead = `${peer.name} could not be reached${peer.address ? ` at ${peer.address}` : ""}`;
  const recovery = "Check the base URL and the network, and that the server is running.";
  return failure("unreachable", 503, "provider-unreachable", sentence(lead, quote(peer, cause)), recovery);
}
