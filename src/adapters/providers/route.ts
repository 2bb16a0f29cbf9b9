import { type Failure, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Endpoint } from "../../core/ports/provider.ts";
import { clip, oneLine } from "../../core/text/characters.ts";
import { CUSTOM, type Dialect, findProvider, PROVIDERS, type ProviderRow, urlVariable } from "./table.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

export interface Overrides {
  baseUrl?: string;
  contextWindow?: number;
}

/** Everything needed to reach one model. */
export interface Route {
  dialect: Dialect;
  model: string;
  origin: string;
  /** The base URL's path, with no slash at its end. */
  base: string;
  /** The base URL's query, which some gateways require. It may hold a key. */
  query: string;
  key?: string;
  /** The variable or option that the key comes from, or would. */
  keySource?: string;
  contextWindow?: number;
  /** What an endpoint says of itself. */
  stated?: Pick<Endpoint, "location" | "parameters" | "price">;
}

type Address = Pick<Route, "origin" | "base" | "query">;
type Credential = Pick<Route, "key" | "keySource">;

const GIVEN_URL = "The base URL";

/** A blank variable counts as unset. */
const variable = (env: Variables, name?: string): string | undefined => (name && env[name]?.trim()) || undefined;

/** The text is never quoted back: a key pasted into the wrong variable is one way to get here. */
function parseAddress(text: string, source: string): Result<Address> {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    return fail(400, "bad-base-url", `${source} is not an http or https URL.`, {
      recovery: "Write it in full, as in http://localhost:8000/v1.",
    });
  }
  if (url.username || url.password) {
    return fail(400, "bad-base-url", `${source} holds a user name or password.`, {
      recovery: "Remove it, and give the server's key as an API key.",
    });
  }
  const base = url.pathname.replace(/\/+$/, "").replace(/\/(?:chat\/completions|messages)$/, "");
  return ok({ origin: url.origin, base, query: url.search });
}

export function addressOf(row: ProviderRow, env: Variables, baseUrl?: string): Result<Address> {
  const source = baseUrl === undefined ? urlVariable(row) : GIVEN_URL;
  const address = parseAddress(baseUrl ?? variable(env, source) ?? row.baseUrl, source);
  if (!address.ok) return address;

  // By custom, Anthropic's base URL stops short of `/v1`, and a local server is named by host and port alone.
  const { base } = address.value;
  const lacksVersion = row.wire === "messages" ? !base.endsWith("/v1") : row.local && base === "";
  return lacksVersion ? ok({ ...address.value, base: `${base}/v1` }) : address;
}

function checkKey(key: string | undefined, keySource?: string): Result<Credential> {
  if (key === undefined || /^[ -~]+$/.test(key)) return ok({ key, keySource });
  return fail(400, "bad-key", `${keySource} holds a line break or another character that no key has.`, {
    recovery: "Copy the key again.",
  });
}

/** Only a hosted provider at its own address is sure to need a key; a proxy may add one itself. */
export function credentialOf(row: ProviderRow, env: Variables, baseUrl?: string): Result<Credential> {
  const key = variable(env, row.keyVariable);
  if (key || row.local || baseUrl || variable(env, urlVariable(row))) return checkKey(key, row.keyVariable);
  return fail(401, "missing-key", `${row.name} needs a key, and ${row.keyVariable} is not set.`, {
    recovery: `Set ${row.keyVariable}, or choose another model.`,
  });
}

function assemble(
  dialect: Dialect,
  model: string,
  address: Result<Address>,
  credential: Result<Credential>,
  contextWindow?: number,
): Result<Route> {
  if (!/\S/.test(model) || /[\p{Cc}\p{Cs}]/u.test(model)) {
    return fail(400, "bad-model-name", "The model's name is empty or holds a control character.", {
      recovery: "Name one, as in anthropic/claude-sonnet-4-5.",
    });
  }
  if (contextWindow !== undefined && !(Number.isSafeInteger(contextWindow) && contextWindow > 0)) {
    return fail(400, "bad-context-window", `The context window cannot be ${contextWindow}.`, {
      recovery: "Give a whole number of tokens, such as 32768.",
    });
  }
  if (!address.ok) return address;
  if (!credential.ok) return credential;
  return ok({ dialect, model, ...address.value, ...credential.value, contextWindow });
}

const unknownProvider = (spec: string): Failure =>
  fail(400, "unknown-provider", `The model "${oneLine(clip(spec, 100))}" does not start with a known provider.`, {
    recovery: `Write provider/name with one of ${PROVIDERS.map(({ id }) => id).join(", ")}; or give a base URL.`,
  });

export function routeOf(spec: string | Endpoint, overrides: Overrides, env: Variables): Result<Route> {
  const { baseUrl, contextWindow } = overrides;
  if (typeof spec !== "string") {
    const address = parseAddress(baseUrl ?? spec.baseUrl, GIVEN_URL);
    const credential = checkKey(spec.apiKey?.trim() || undefined, "apiKey");
    const route = assemble(CUSTOM, spec.name, address, credential, contextWindow ?? spec.contextWindow);
    const { location, parameters, price } = spec;
    return route.ok ? ok({ ...route.value, stated: { location, parameters, price } }) : route;
  }

  const [prefix = "", ...rest] = spec.split("/");
  const row = findProvider(prefix);
  // At a given URL, a bare `mistral` is a model's name.
  if (row && (rest.length > 0 || baseUrl === undefined)) {
    return assemble(row, rest.join("/"), addressOf(row, env, baseUrl), credentialOf(row, env, baseUrl), contextWindow);
  }
  if (baseUrl === undefined) return unknownProvider(spec);
  const credential = checkKey(variable(env, CUSTOM.keyVariable), CUSTOM.keyVariable);
  return assemble(CUSTOM, spec, parseAddress(baseUrl, GIVEN_URL), credential, contextWindow);
}

export const urlOf = ({ origin, query }: Route, path: string): string => origin + path + query;
