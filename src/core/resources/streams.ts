import { formatAddress } from "../address/address.ts";
import { select } from "../address/globs.ts";
import { ok } from "../contracts/result.ts";
import { schemeOf } from "../streams/address.ts";
import { weightOf } from "../text/characters.ts";
import { ownerOf } from "./entries.ts";
import { notFound, type Scheme, unknownChannel } from "./resource.ts";
import { textResource } from "./stored.ts";

/** A stream's path is that of the row that started it, so the row's leaf is tolerated. */
export const streamPath = (path: string): string => path.replace(/^(\d+\/\d+\/\d+)\/[^/*]+$/, "$1");

/** The output of an executor, under the executor's name as the scheme. */
export const streamScheme: Scheme = {
  async select(address, world) {
    const owner = await ownerOf(address, world);
    if (!owner.ok) return owner;
    const streams = [...owner.value.streams.values()].filter(({ executor }) => schemeOf(executor) === address.scheme);
    return select(streams.map(({ path }) => path).sort(), streamPath(address.path));
  },

  async read(address, world) {
    const owner = await ownerOf(address, world);
    if (!owner.ok) return owner;
    const path = streamPath(address.path);
    const name = formatAddress({ ...address, path, channel: undefined });
    const stream = owner.value.streams.get(path);
    if (!stream || schemeOf(stream.executor) !== address.scheme) {
      return notFound(name, "A command's output is at the `stream` address in the row that started it.");
    }
    const texts = stream.end?.channels ?? world.output(owner.value.name, path) ?? {};
    const [first = "stdout"] = Object.keys(texts);
    const channel = address.channel ?? first;
    if (channel !== first && !Object.hasOwn(texts, channel)) return unknownChannel(name, channel, Object.keys(texts));

    const others = Object.entries(texts).filter(([other, text]) => other !== channel && text !== "");
    return ok({
      ...textResource(channel === first ? name : `${name}#${channel}`, texts[channel] ?? "", world, "text/plain"),
      channel,
      channels:
        others.length > 0
          ? Object.fromEntries(others.map(([other, text]) => [other, weightOf(text.length)]))
          : undefined,
      facts: { terminal: stream.end !== undefined, exitCode: stream.end?.exitCode },
    });
  },
};
