import { ok, type Result } from "../../core/contracts/result.ts";
import type { Page, RemoteIo } from "../../core/ports/connector.ts";
import type { Launcher } from "../../core/ports/executor.ts";
import { isEventStream } from "./body.ts";
import { eventStream } from "./events.ts";
import { exchange, sendHttp } from "./exchange.ts";
import { type Leash, leashOf } from "./leash.ts";
import { SILENCE_MS, type WebOptions } from "./options.ts";
import { pageOf, refusalOf } from "./page.ts";
import { failureOf } from "./problems.ts";
import type { WebRequest } from "./request.ts";

/** A turn waits for a page, so one that trickles in gets only this many times the allowed silence. */
const SILENCES_PER_PAGE = 10;

async function answer(
  request: WebRequest,
  io: RemoteIo,
  leash: Leash,
  options: WebOptions,
): Promise<Result<Page | Launcher>> {
  const { silenceMs = SILENCE_MS } = options;
  const route = { network: options, signal: leash.signal, isKnownHost: (host: string) => io.isKnownHost(host) };
  const reply = await leash.within(silenceMs, exchange(request, route, sendHttp));
  if (reply.status >= 400) return refusalOf(reply, leash, options);
  if (isEventStream(reply)) return ok(eventStream(reply, leash, options.maxBytes));
  return leash.within(silenceMs * SILENCES_PER_PAGE, pageOf(reply, leash, options));
}

export async function performHttp(
  request: WebRequest,
  io: RemoteIo,
  options: WebOptions,
): Promise<Result<Page | Launcher>> {
  const leash = leashOf(request.url.host, io.signal);
  const result = await answer(request, io, leash, options).catch((error: unknown) => failureOf(error, leash.host));
  if (!result.ok || !("start" in result.value)) leash.cut();
  return result;
}
