import { type Address, formatAddress } from "../address/address.ts";
import { select } from "../address/globs.ts";
import { ok } from "../contracts/result.ts";
import type { Connector, Page } from "../ports/connector.ts";
import { weightOf } from "../text/characters.ts";
import { type Scheme, unknownChannel } from "./resource.ts";
import { textResource } from "./stored.ts";
import { streamScheme } from "./streams.ts";

const PAGES_KEPT = 64;

/** The pages that a worker has fetched lately, so that paging through one, or searching them all, fetches nothing. */
export class Pages {
  readonly #pages = new Map<string, { page: Page; loop: number }>();

  /** With `loop`, only if it was fetched during that loop. */
  get(url: string, loop?: number): Page | undefined {
    const kept = this.#pages.get(url);
    return kept?.loop === (loop ?? kept?.loop) ? kept?.page : undefined;
  }

  keep(url: string, page: Page, loop: number): void {
    this.#pages.delete(url);
    this.#pages.set(url, { page, loop });
    for (const oldest of this.#pages.keys()) if (this.#pages.size > PAGES_KEPT) this.#pages.delete(oldest);
  }

  forget(url: string): void {
    this.#pages.delete(url);
  }

  get urls(): string[] {
    return [...this.#pages.keys()];
  }
}

/** A remote address is sent as it was written: its `?`, dots and doubled slashes are the server's to read. */
export const urlOf = (address: Address): string => address.raw ?? formatAddress({ ...address, channel: undefined });

/** In a URL only `*` makes a glob, and only before the query. */
export const isRemoteGlob = (address: Address): boolean => /^[^?]*\*/.test(urlOf(address));

/** Reads through a connector. Writes and open connections are calls, which `operations/remote.ts` plans. */
export const remoteScheme = (connector: Connector): Scheme => ({
  connector,

  async select(address, world) {
    if (!isRemoteGlob(address)) return ok({ exact: true, paths: [address.path], folders: new Map() });
    const origin = `${address.scheme}://${address.authority}/`;
    const fetched = world.pages.urls.filter((url) => url.startsWith(origin)).map((url) => url.slice(origin.length));
    const listed = (await connector.list?.(world.signal)) ?? ok(fetched);
    return listed.ok ? select(listed.value.toSorted(), address.path) : listed;
  },

  async read(address, world) {
    const url = urlOf(address);
    const live = world.streams.live.find((stream) => stream.url === url);
    if (live)
      return streamScheme.read(
        { scheme: live.executor, authority: "", path: live.path, channel: address.channel },
        world,
      );

    // What a glob has selected has no `raw`, and is taken from any earlier fetch.
    const kept = address.raw === undefined ? world.pages.get(url) : undefined;
    const page = kept ? ok(kept) : await world.fetch(connector, url);
    if (!page.ok) return page;
    const { channels } = page.value;
    const [first = "body"] = Object.keys(channels);
    const channel = address.channel ?? first;
    const chosen = Object.hasOwn(channels, channel) ? channels[channel] : undefined;
    if (!chosen) return unknownChannel(url, channel, Object.keys(channels));
    const others = Object.entries(channels).flatMap(([name, { text }]) =>
      name === channel ? [] : [[name, weightOf(text.length)]],
    );
    return ok({
      ...textResource(channel === first ? url : `${url}#${channel}`, chosen.text, world, chosen.mimetype),
      channel,
      channels: others.length > 0 ? Object.fromEntries(others) : undefined,
    });
  },
});
