import type { Target } from "../../parser/index.ts";
import { type Address, formatAddress, toAddress } from "../address/address.ts";
import type { Selected } from "../address/globs.ts";
import { fail, ok, type Result } from "../contracts/result.ts";
import { schemeOf } from "../streams/address.ts";
import { entryScheme } from "./entries.ts";
import { fileScheme } from "./files.ts";
import { logScheme, opsScheme, promptScheme, reasoningScheme } from "./history.ts";
import { remoteScheme } from "./remote.ts";
import type { Resource, Scheme, Slot, World } from "./resource.ts";
import { streamScheme } from "./streams.ts";

const SCHEMES = new Map<string, Scheme>([
  ["file", fileScheme],
  ["worker", entryScheme],
  ["log", logScheme],
  ["prompt", promptScheme],
  ["ops", opsScheme],
  ["reasoning", reasoningScheme],
]);

/** An address together with the scheme that answers for it. */
export class Locator {
  readonly address: Address;
  readonly scheme: Scheme;
  readonly #world: World;

  constructor(address: Address, scheme: Scheme, world: World) {
    this.address = address;
    this.scheme = scheme;
    this.#world = world;
  }

  get name(): string {
    return formatAddress(this.address);
  }

  /** Another path of the same scheme, owner and channel. */
  at(path: string): Locator {
    return path === this.address.path
      ? this
      : new Locator({ ...this.address, path, raw: undefined }, this.scheme, this.#world);
  }

  inChannel(channel: string): Locator {
    return new Locator({ ...this.address, channel }, this.scheme, this.#world);
  }

  select(): Promise<Result<Selected>> {
    return this.scheme.select(this.address, this.#world);
  }

  read(): Promise<Result<Resource>> {
    return this.scheme.read(this.address, this.#world);
  }

  async slot(): Promise<Result<Slot>> {
    const slot = await this.scheme.slot?.(this.address, this.#world);
    return slot ?? fail(501, "not-writable", `Nothing under ${this.address.scheme}:// can be written.`);
  }
}

function schemeFor({ scheme, authority, path }: Address, { tools, self }: World): Scheme | undefined {
  const connector = tools.connectors.find(
    (one) => one.schemes.includes(scheme) && (one.authority ?? authority) === authority,
  );
  const named = ({ executor }: { executor: string }): boolean => schemeOf(executor) === scheme;
  const hasStreams =
    [...tools.executors.keys()].some((executor) => named({ executor })) || [...self.streams.values()].some(named);
  // A connector's scheme also names the streams that it opens, which are numbered like rows.
  if (connector && (authority !== "" || !hasStreams || !/^\d/.test(path))) return remoteScheme(connector);
  return hasStreams ? streamScheme : undefined;
}

export function locate(target: Target | null, op: string, world: World): Result<Locator> {
  if (!target) return fail(400, "missing-target", `${op} needs a target.`, { recovery: `Write ${op} (path).` });
  const address = toAddress(target);
  const scheme = SCHEMES.get(address.scheme) ?? schemeFor(address, world);
  if (scheme) return ok(new Locator(address, scheme, world));
  const isNamed =
    ["skill", "a2a"].includes(address.scheme) ||
    world.tools.connectors.some(({ schemes }) => schemes.includes(address.scheme));
  if (isNamed)
    return fail(404, "not-found", `Nothing named ${address.authority} is enabled under ${address.scheme}://.`);
  return fail(501, "unknown-scheme", `This engine has no ${address.scheme}:// addresses.`);
}
