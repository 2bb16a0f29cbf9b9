import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER, AGENT_CARD_PATH, AgentCard } from "@a2a-js/sdk";
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { A2AError, TaskNotCancelableError, TaskNotFoundError } from "@a2a-js/sdk/errors";
import * as v from "valibot";
import { isRecord, parseJson } from "../../core/contracts/json.ts";
import {
  FencelineError,
  fail,
  messageOf,
  ok,
  type Problem,
  problem,
  type Result,
} from "../../core/contracts/result.ts";
import { type Expansion, expandSecrets } from "../system/secrets.ts";
import { type GuardedFetch, guardedFetch, type Network } from "../web/index.ts";
import { leashOf } from "../web/leash.ts";
import { SILENCE_MS } from "../web/options.ts";
import { quote, remoteError } from "../web/problems.ts";
import { HeaderMap, HTTP_SCHEMES, lowerCased, readUrl } from "../web/request.ts";
import type { AgentDefinition, AgentsOptions } from "./definition.ts";

/** An agent whose card has been read. */
export interface Agent {
  /** As in `a2a://alias`. */
  address: string;
  card: AgentCard;
  /** The card as the agent gave it. */
  published: Record<string, unknown>;
  client: Client;
  /** Where its card says that tasks go. */
  endpoint: string;
  /** For everything that it says, since it may repeat a header. */
  scrub(text: string): string;
  /** What a call of `client` threw, with no secret in it. */
  problemOf(error: unknown): Problem;
}

export interface Meeting {
  trusted: boolean;
  signal: AbortSignal;
}

const BINDINGS = ["JSONRPC", "HTTP+JSON"];
/** Agents that still speak version 0.3 of the protocol. */
const legacyCompat = { enabled: true };

/** A card can name any address. The definition's headers, and the trust in its author, hold for its own origin only. */
function fetchFor(home: URL, secrets: Expansion<AgentDefinition>, trusted: boolean, network: Network): GuardedFetch {
  const atHome = guardedFetch(trusted ? { ...network, allowPrivateNetwork: true } : network);
  const abroad = guardedFetch(network);
  return async (input, init) => {
    const url = new URL(String(input));
    const headers = { ...lowerCased(secrets.value.headers), ...Object.fromEntries(new Headers(init?.headers)) };
    const response = await (url.origin === home.origin ? atHome(url, { ...init, headers }) : abroad(url, init));
    if (response.ok) return response;
    // The library would leave the status in the words of a message.
    throw new FencelineError(remoteError(url.host, response.status, secrets.scrub(await response.text())));
  };
}

function explain(address: string, error: unknown, secrets: Expansion<AgentDefinition>): Problem {
  if (error instanceof FencelineError) return secrets.scrubProblem(error.problem);
  // An error inside an event stream comes wrapped.
  const cause = error instanceof Error && error.cause instanceof A2AError ? error.cause : error;
  const status = cause instanceof TaskNotFoundError ? 404 : cause instanceof TaskNotCancelableError ? 409 : 502;
  const fault = cause instanceof A2AError ? "refused" : "did not answer as an A2A agent";
  return problem(status, "agent-error", `${address} ${fault}: ${quote(secrets.scrub(messageOf(cause)))}`);
}

function cardUrlOf({ url, cardPath = AGENT_CARD_PATH, headers = {} }: AgentDefinition): Result<URL> {
  const home = readUrl(url, HTTP_SCHEMES);
  if (!home.ok) return home;
  if (!v.is(HeaderMap, headers)) {
    return fail(400, "invalid-definition", "A variable in the headers is not one line of ASCII.", {
      recovery: "Correct its value.",
    });
  }
  // Without a final slash, the last segment of the agent's own path would be dropped.
  home.value.pathname = home.value.pathname.replace(/\/?$/, "/");
  const card = readUrl(cardPath, HTTP_SCHEMES, home.value);
  if (!card.ok || card.value.origin === home.value.origin) return card;
  return fail(400, "invalid-definition", "cardPath leads to another origin than url.", {
    recovery: "Give only a path.",
  });
}

async function readCard(
  cardUrl: URL,
  fetch: GuardedFetch,
  signal: AbortSignal,
): Promise<Pick<Agent, "card" | "published">> {
  const leash = leashOf(cardUrl.host, signal);
  const init = { headers: { [A2A_VERSION_HEADER]: A2A_PROTOCOL_VERSION }, signal: leash.signal };
  const published = parseJson(
    await leash
      .within(
        SILENCE_MS,
        fetch(cardUrl, init).then((response) => response.text()),
      )
      .finally(leash.cut),
  );
  if (!isRecord(published)) throw new Error("its card is not a JSON object");
  // Normalizing checks nothing. `fromJSON` gives every field its type, and a default if it is missing.
  return {
    published,
    card: AgentCard.fromJSON(new DefaultAgentCardResolver({ legacyCompat }).normalizeAgentCard(published)),
  };
}

async function connect(
  card: AgentCard,
  home: URL,
  fetchImpl: GuardedFetch,
): Promise<Pick<Agent, "client" | "endpoint">> {
  const usable = card.supportedInterfaces.flatMap((offer) => {
    const url = readUrl(offer.url, HTTP_SCHEMES);
    return url.ok && BINDINGS.includes(offer.protocolBinding.toUpperCase()) ? [{ offer, url: url.value }] : [];
  });
  const chosen = usable.find(({ url }) => url.origin === home.origin) ?? usable[0];
  if (!chosen) throw new Error("its card offers no JSON-RPC or HTTP+JSON address");
  const settings = { fetchImpl, legacyCompat };
  const factory = new ClientFactory({
    transports: [new JsonRpcTransportFactory(settings), new RestTransportFactory(settings)],
  });
  const client = await factory.createFromAgentCard({ ...card, supportedInterfaces: [chosen.offer] });
  return { client, endpoint: chosen.url.href };
}

export async function meetAgent(
  address: string,
  definition: AgentDefinition,
  { trusted, signal }: Meeting,
  options: AgentsOptions,
): Promise<Result<Agent>> {
  const expanded = expandSecrets(definition, options.env, trusted);
  if (!expanded.ok) return expanded;
  const secrets = expanded.value;
  const cardUrl = cardUrlOf(secrets.value);
  if (!cardUrl.ok) return { ok: false, problem: secrets.scrubProblem(cardUrl.problem) };

  const fetch = fetchFor(cardUrl.value, secrets, trusted, options);
  const problemOf = (error: unknown): Problem => explain(address, error, secrets);
  try {
    const { card, published } = await readCard(cardUrl.value, fetch, signal);
    return ok({
      address,
      card,
      published,
      ...(await connect(card, cardUrl.value, fetch)),
      scrub: secrets.scrub,
      problemOf,
    });
  } catch (error) {
    return {
      ok: false,
      problem: { recovery: "Check the definition's url, cardPath and headers.", ...problemOf(error) },
    };
  }
}
