import { parseJson } from "../../core/contracts/json.ts";
import type { Exchange, ModelLimits, ModelRequest, Provider, ProviderFailure } from "../../core/ports/provider.ts";
import { readText, type Send } from "../net/client.ts";
import { attempt, type Reading, type Watch } from "./attempt.ts";
import { billed } from "./bill.ts";
import { chatWire } from "./chat.ts";
import type { Peer } from "./failures.ts";
import { cacheMarks } from "./layout.ts";
import { askServer, findLimits } from "./limits.ts";
import { messagesWire } from "./messages.ts";
import { listPrices } from "./prices.ts";
import { locationOf, ownPrices, parametersOf } from "./profile.ts";
import { rejected } from "./rejections.ts";
import { type Route, urlOf } from "./route.ts";
import { readStream } from "./stream.ts";
import { cutOverflow, wasCut } from "./truncation.ts";
import { outputLimitIn } from "./wording.ts";

type Outcome = Exchange["outcome"];

const LONGEST_ERROR = 2 ** 16;
const HEADERS = { "content-type": "application/json", accept: "text/event-stream", "user-agent": "fenceline" };

function keyAdvice({ key, keySource }: Route): string {
  if (!keySource) return "To send a key, give this server as a base URL and set FENCELINE_API_KEY.";
  return key ? `Check that ${keySource} is a valid key for this model.` : `Set ${keySource} to this server's key.`;
}

const peerOf = (route: Route): Peer => ({
  name: route.dialect.name,
  model: route.model,
  address: route.origin + route.base,
  keyAdvice: keyAdvice(route),
  secrets: [route.key ?? "", ...new URLSearchParams(route.query).values()],
});

/** A model behind one of the two wires. */
export function httpProvider(route: Route, send: Send): Provider {
  const { dialect, model } = route;
  const wire = dialect.wire === "messages" ? messagesWire : chatWire;
  const url = urlOf(route, route.base + wire.path);
  const peer = peerOf(route);
  const marks = cacheMarks();

  let found: Promise<ModelLimits> | undefined;
  let hasReplied = false;
  /** The output limit that the server stated when it was asked for more. */
  let outputCap: number | undefined;

  async function limits(): Promise<ModelLimits> {
    found ??= findLimits(route, wire, send);
    return outputCap ? { ...(await found), outputLimit: outputCap } : found;
  }

  async function post(request: ModelRequest, reading: Reading, watch: Watch): Promise<void> {
    const headers = { ...HEADERS, ...wire.headers(route, request.cacheKey) };
    const response = await send({ url, headers, body: wire.body(route, request, marks), signal: watch.signal });
    const { status } = response;
    reading.status = status;
    watch.heard();
    if (status >= 200 && status < 300) return readStream(response, wire, route, reading, watch);

    // The status stands even if its explanation never arrives.
    const header = (name: string): string | null => response.headers.get(name);
    reading.failure = rejected(peer, { status, header, body: "" });
    const text = await readText(response, LONGEST_ERROR);
    reading.failure = rejected(peer, { status, header, body: parseJson(text) ?? text });
  }

  /** A request that asked for too long a reply will work next time, when it is held to the stated limit. */
  function learnOutputCap(failure: ProviderFailure, { maxOutputTokens = Infinity }: ModelRequest): ProviderFailure {
    const stated = failure.kind === "fatal" ? outputLimitIn(failure.problem.detail) : undefined;
    if (stated === undefined || stated >= maxOutputTokens) return failure;
    outputCap = stated;
    return { kind: "transient", problem: { ...failure.problem, retryable: true }, retryAfterMs: 0 };
  }

  async function checkReply(reply: Outcome, { packet }: ModelRequest, reading: Reading): Promise<Outcome> {
    marks.stored(packet);
    // A local server lists a model's window only once a request has loaded it, so it is asked once more.
    if (!hasReplied && dialect.listing && !(await found)?.contextWindow) found = undefined;
    hasReplied = true;

    const { input } = reading.tokens;
    const mayCut = dialect.overflowsBy === "cutting" || reading.fromOllama;
    if (!mayCut || !input || !wasCut(packet, input)) return reply;
    // Ollama keeps half a window of what it cuts.
    return cutOverflow(input, (await askServer(route, wire, send)).contextWindow ?? input * 2);
  }

  async function generate(asked: ModelRequest): Promise<Exchange> {
    const { maxOutputTokens = Infinity } = asked;
    const request = outputCap ? { ...asked, maxOutputTokens: Math.min(maxOutputTokens, outputCap) } : asked;
    const { outcome, reading } = await attempt(request, peer, (...progress) => post(request, ...progress));
    const checked =
      outcome.kind === "reply" ? await checkReply(outcome, request, reading) : learnOutputCap(outcome, request);
    return billed(
      { provider: dialect.id, model, catalog: dialect.catalog, prices: ownPrices(route) },
      checked,
      reading,
    );
  }

  return {
    ...{ provider: dialect.id, model, limits, generate },
    location: locationOf(route),
    parameters: parametersOf(route),
    prices: async () => ownPrices(route) ?? listPrices(dialect.catalog, model),
  };
}
