import type { Context } from "../effects/context.ts";
import type { Draft } from "../journal/rows.ts";
import { excerpt, fitPage, textsOf } from "../log/body.ts";
import type { Resource } from "../resources/resource.ts";
import { detached } from "../text/characters.ts";
import { each, type Interval, intersect, merge, subtract } from "../text/intervals.ts";

/** A line longer than this is shown as a window, unless it was asked for. */
const LONG_LINE = 2_000;
const WINDOW = 400;

export type Shown = Pick<Draft, "body" | "shows">;

/** Lines of a resource as a row's body. Where they carry anchors, the row also says which version it showed. */
export function show(
  resource: Resource,
  wanted: readonly Interval[],
  { versions }: Context,
  textOf?: (line: number) => string,
): Shown {
  const { lines, anchored, address } = resource;
  const numbers = subtract(intersect(merge(wanted), [[1, lines.count]]), resource.gone ?? []);
  const body = excerpt(lines, numbers, anchored, textOf);
  return {
    body: body && { ...body, text: detached(body.text) },
    shows: body && anchored && resource.stored ? { address, version: versions.remember(lines) } : undefined,
  };
}

/** The stretch of a line around an offset: all of it, or `width` characters. */
export function windowAt(
  { lines }: Resource,
  line: number,
  offset: number,
  width: number,
): [start: number, end: number] {
  const [start, end] = [lines.start(line), lines.end(line)];
  const from = Math.max(start, Math.min(offset - width / 4, end - width));
  return [lines.boundary(from), lines.boundary(Math.min(end, from + width))];
}

export const windowText = ({ lines }: Resource, line: number, [start, end]: [number, number]): string =>
  `${start > lines.start(line) ? "…" : ""}${lines.slice(start, end)}${end < lines.end(line) ? "…" : ""}`;

/** Like `show`, but a very long line is cut to a window around its offset in `focus`, or else its start. */
export function showBriefly(
  resource: Resource,
  wanted: readonly Interval[],
  focus: ReadonlyMap<number, number>,
  context: Context,
): Shown & { cut?: string[] } {
  const { lines } = resource;
  const cut: string[] = [];
  const shown = show(resource, wanted, context, (line) => {
    if (lines.end(line) - lines.start(line) <= LONG_LINE) return lines.at(line);
    const window = windowAt(resource, line, focus.get(line) ?? lines.start(line), WINDOW);
    cut.push(lines.region(...window));
    return windowText(resource, line, window);
  });
  return { ...shown, cut: cut.length > 0 ? cut : undefined };
}

/** As many of the lines as fit a page, counting a very long one as its window. */
export function firstPage({ lines }: Resource, wanted: readonly Interval[], { settings }: Context): Interval[] {
  const numbers = [];
  for (const line of each(intersect(wanted, [[1, lines.count]]))) {
    if (numbers.push(line) === settings.previewLines) break;
  }
  const texts = [...textsOf(lines, numbers)].map((text) => (text.length > LONG_LINE ? text.slice(0, WINDOW) : text));
  return intersect(wanted, [[1, numbers[fitPage(texts, settings).lines - 1] ?? 0]]);
}
