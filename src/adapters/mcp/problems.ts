import { InsufficientScopeError, ProtocolError, SdkHttpError } from "@modelcontextprotocol/client";
import { type Failure, FencelineError, fail } from "../../core/contracts/result.ts";
import { boundary } from "../../core/text/characters.ts";
import { causeOf, inBrief } from "../tools/guard.ts";
import type { Link } from "./link.ts";

/** A server, as its failures speak of it. */
export interface Named {
  alias: string;
  /** Takes the definition's secrets out of a text. It goes before any cut, which could leave half of one. */
  scrub(text: string): string;
}

const STDERR_SHOWN = 400;
const INVALID_PARAMS = -32602;
const RESOURCE_NOT_FOUND = -32002;

const UNCERTAIN = { recovery: "Nothing is sent twice, so check whether a call took effect before repeating it." };

const causesOf = (error: unknown): unknown[] =>
  error instanceof Error && error.cause ? [error, ...causesOf(error.cause)] : [error];

function lastWords({ scrub }: Named, link: Link): string {
  // The frames of a stack would crowd out the message above them.
  const text = scrub(link.stderr?.() ?? "")
    .replace(/^[ \t]+at .*$/gm, "")
    .replace(/\s+/g, " ")
    .trim();
  const end = text.slice(boundary(text, Math.max(0, text.length - STDERR_SHOWN)));
  return end && ` Its stderr ends: ${inBrief(end, STDERR_SHOWN + 1)}`;
}

export const silent = (server: Named, link: Link, ms: number): Failure =>
  fail(504, "server-timeout", `${server.alias} gave no answer in ${ms} ms.${lastWords(server, link)}`, UNCERTAIN);

function httpFailure({ alias, scrub }: Named, { status, data }: SdkHttpError): Failure {
  const said = typeof data.text === "string" && data.text.trim() ? `: ${inBrief(scrub(data.text))}` : ".";
  const detail = `${alias} answered ${status}${said}`;
  if (status === 401) return unauthorized(detail);
  const isWrongAddress = status < 400 || status === 404 || status === 405;
  const recovery = "Its url must be the server's streamable HTTP endpoint, often /mcp, and not one for the older SSE.";
  return fail(502, "server-refused", detail, isWrongAddress ? { recovery } : UNCERTAIN);
}

const unauthorized = (detail: string): Failure =>
  fail(401, "authorization-required", detail, {
    recovery: "The user must put a valid token in the headers of its definition.",
  });

/** Whether the way to the server has failed, and not just one request. */
export const isBreakdown = (error: unknown): boolean =>
  error instanceof SdkHttpError ? error.status !== 429 : error instanceof FencelineError || error instanceof TypeError;

/** A value for whatever the client threw. */
export function failureOf(server: Named, link: Link, error: unknown): Failure {
  const { alias, scrub } = server;
  const fault = link.fault();
  if (fault && !(error instanceof SdkHttpError))
    return fail(502, "server-gone", `${alias} ${fault}.${lastWords(server, link)}`, UNCERTAIN);
  const own = causesOf(error).find((cause) => cause instanceof FencelineError);
  if (own) return { ok: false, problem: { ...own.problem, detail: scrub(own.problem.detail) } };
  if (error instanceof SdkHttpError) return httpFailure(server, error);

  const said = inBrief(scrub(causeOf(error)));
  if (error instanceof InsufficientScopeError) return unauthorized(`${alias} refused the token: ${said}`);
  if (!(error instanceof ProtocolError)) return fail(502, "server-failed", `${alias} failed: ${said}`, UNCERTAIN);
  const isAbsent = error.code === RESOURCE_NOT_FOUND || (error.code === INVALID_PARAMS && /not found/i.test(said));
  const status = isAbsent ? 404 : error.code === INVALID_PARAMS ? 400 : 502;
  return fail(status, "server-error", `${alias} answered with an error: ${said}`);
}
