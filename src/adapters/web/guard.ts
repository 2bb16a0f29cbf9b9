import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { FencelineError, problem } from "../../core/contracts/result.ts";
import { codeOf } from "../system/errors.ts";
import { isPublicAddress } from "./addresses.ts";
import type { Network, Resolver } from "./options.ts";
import { rootCause } from "./problems.ts";

const systemResolver: Resolver = async (hostname) =>
  (await lookup(hostname, { all: true })).map(({ address }) => address);

/** A name, or an address in its usual form: URL has already undone spellings such as `0x7f.1`. */
export const hostnameOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, "");

/** Nothing was sent, so the host's next address can be tried even for a write. */
function neverConnected(error: unknown): boolean {
  const cause = rootCause(error);
  return (
    codeOf(cause) === "ECONNREFUSED" || (cause instanceof Error && "syscall" in cause && cause.syscall === "connect")
  );
}

async function permittedAddresses(
  url: URL,
  { allowPrivateNetwork, resolver = systemResolver }: Network,
): Promise<string[]> {
  const name = hostnameOf(url);
  const found = isIP(name) ? [name] : (await resolver(name)).filter((address) => isIP(address));
  if (found.length === 0) throw new Error("its name has no address");

  const isAllowed = typeof allowPrivateNetwork === "function" ? allowPrivateNetwork : () => allowPrivateNetwork;
  const permitted = found.filter((address) => isPublicAddress(address) || isAllowed(address));
  // IPv4 first: where IPv6 is broken it tends to hang rather than fail.
  if (permitted.length > 0) return permitted.sort((a, b) => isIP(a) - isIP(b));
  throw new FencelineError(
    problem(403, "private-network", `${url.host} is not on the public internet.`, {
      recovery: "Use a public address, or ask the user to turn on allowPrivateNetwork.",
    }),
  );
}

/**
 * Looks the host up once and calls `connect` with `url` rewritten to an address that passed. With no name left in the
 * URL, no runtime can look it up again and get another answer. The name travels in the Host header, and the
 * certificate is checked against that.
 */
export async function dial<T>(url: URL, network: Network, connect: (pinned: string) => Promise<T>): Promise<T> {
  let failure: unknown;
  for (const address of await permittedAddresses(url, network)) {
    const host = (isIP(address) === 6 ? `[${address}]` : address) + (url.port && `:${url.port}`);
    try {
      return await connect(`${url.protocol}//${host}${url.pathname}${url.search}`);
    } catch (error) {
      if (!neverConnected(error)) throw error;
      failure = error;
    }
  }
  throw failure;
}
