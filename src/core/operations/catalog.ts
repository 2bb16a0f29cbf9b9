import type { Matcher } from "../../parser/index.ts";
import { GENERATED } from "../checkout/instructions.ts";
import type { Pointers } from "../edits/pointers.ts";
import { matchesIn } from "../edits/select.ts";
import { windowAt, windowText } from "../edits/show.ts";
import type { Context } from "../effects/context.ts";
import type { Hit, Listing, Match, Source } from "../ports/search.ts";
import type { Resource } from "../resources/resource.ts";
import type { Locator } from "../resources/schemes.ts";
import { AnchoredLines } from "../text/anchors.ts";
import { clip, weightOf } from "../text/characters.ts";
import { mimetypeOf } from "../text/mimetypes.ts";

/** A larger file is listed by its size alone, unless it has a sole match to point at. */
const LISTED_UNREAD = 1024 * 1024;
const POINTED_UNREAD = 16 * LISTED_UNREAD;
const EXCERPT = 160;

export const isReadToList = (size: number, points: boolean): boolean =>
  size <= (points ? POINTED_UNREAD : LISTED_UNREAD);

type Location = Omit<Listing, "tokens" | "lines" | "version">;

/** Where a match is, with enough of its line to judge it by. */
function locationOf(resource: Resource, { start, end, locator, value }: Match): Location {
  const { lines } = resource;
  const line = lines.lineOf(start);
  const matched = clip(value ?? lines.slice(start, end), EXCERPT);
  const around = windowText(resource, line, windowAt(resource, line, start, EXCERPT)).trim();
  const addsSomething = end <= lines.end(line) && around !== matched;
  return { region: lines.region(start, end), locator, matched, line: addsSomething ? around : undefined };
}

/** The same for a row, which then vouches for those line numbers. */
export function pointTo(resource: Resource, match: Match, pointers: Pointers, { versions }: Context): Location {
  const { address, lines, anchored, stored } = resource;
  const location = locationOf(resource, match);
  if (anchored && stored) pointers.add(address, versions.remember(lines), location);
  return location;
}

const measuresOf = ({ lines }: Resource): Listing => ({ tokens: weightOf(lines.length), lines: lines.count });

/** How a text would be listed for each match, or for none. An index keeps these, so a change needs a new version of it. */
export function listingsOf({ key, mimetype, text }: Source, matches: readonly (Match | undefined)[]): Listing[] {
  const resource = { address: key, mimetype, channel: "", lines: new AnchoredLines(text, key, 0), anchored: false };
  return matches.map((match) => ({
    ...measuresOf(resource),
    ...(match && { ...locationOf(resource, match), version: resource.lines.version }),
  }));
}

/** A resource that a pattern matched, and where to note the lines that its listing names. */
interface Finding {
  hit: Hit;
  matcher: Matcher;
  pointers: Pointers;
}

async function soleLocation(
  resource: Resource,
  { hit, matcher, pointers }: Finding,
  context: Context,
): Promise<Location | undefined> {
  const found = hit.matches ? undefined : await matchesIn(resource, matcher, null, context);
  const [match] = hit.matches ?? (found?.ok ? found.value.matches : []);
  return match && pointTo(resource, match, pointers, context);
}

/** A link that leads to no member is not listed. Reading it would say so too. */
async function isHiddenLink({ scheme, address }: Locator, context: Context): Promise<boolean> {
  return address.scheme === "file" && !context.checkout?.has((await scheme.identify?.(address, context)) ?? "");
}

/** A resource as FIND lists it: one object a channel, the default first. Undefined if it is not there. */
export async function describe(locator: Locator, context: Context, found?: Finding): Promise<object[] | undefined> {
  const path = locator.name;
  const { scheme, address } = locator;
  const count = found && { matchLocationCount: found.hit.count };
  if (found?.hit.listing) {
    const { tokens, lines, version, ...location } = found.hit.listing;
    if (version) found.pointers.add(found.hit.key, version, location);
    return [{ path, mimetype: mimetypeOf(found.hit.key), tokens, lines, ...count, ...location }];
  }

  const [size] = scheme.lengths && !address.channel ? await scheme.lengths([address.path], context) : [0];
  if (size === undefined) return undefined;
  const points = found && (found.hit.count === 1 || found.matcher.dialect === "semantic");
  const unread = [{ path, mimetype: mimetypeOf(path), tokens: weightOf(size), ...count }];
  if (!isReadToList(size, points === true)) return (await isHiddenLink(locator, context)) ? undefined : unread;

  const read = await locator.read();
  if (!read.ok) {
    if (read.problem.status === 415) return [{ path, mimetype: "application/octet-stream", bytes: size }];
    return read.problem.status === 404 ? undefined : unread;
  }
  const { mimetype, lines, channels = {}, facts } = read.value;
  // Generated pages are listed in every first packet, where each byte counts.
  const isGenerated = read.value.address.startsWith(`worker://~/${GENERATED}`);
  const first = {
    path,
    mimetype,
    ...measuresOf(read.value),
    ...(isGenerated && { mimetype: undefined, lines: undefined }),
    summary: found || address.scheme === "log" ? undefined : context.formats.summary(mimetype, lines.text),
    stream: facts?.terminal === undefined ? undefined : facts.terminal ? "ended" : "running",
    ...count,
    ...(points && (await soleLocation(read.value, found, context))),
  };
  const others: object[] = [];
  for (const [channel, tokens] of Object.entries(channels)) {
    const other = await locator.inChannel(channel).read();
    if (other.ok)
      others.push({
        path: locator.inChannel(channel).name,
        mimetype: other.value.mimetype,
        tokens,
        lines: other.value.lines.count,
      });
  }
  return [first, ...others];
}

/** The length of each path, or undefined for what is absent. Files are measured by size, and not read. */
export async function lengthsOf(
  locator: Locator,
  paths: readonly string[],
  context: Context,
): Promise<(number | undefined)[]> {
  if (locator.scheme.lengths) return locator.scheme.lengths(paths, context);
  const lengths: (number | undefined)[] = [];
  for (const path of paths) {
    const read = await locator.at(path).read();
    lengths.push(read.ok ? read.value.lines.length : undefined);
  }
  return lengths;
}
