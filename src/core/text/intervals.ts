/** Lines from one to another, both included. */
export type Interval = [first: number, last: number];

/** Sorts and joins intervals that overlap or touch, and drops empty ones. */
export function merge(intervals: readonly Interval[]): Interval[] {
  const merged: Interval[] = [];
  for (const [first, last] of intervals.toSorted((a, b) => a[0] - b[0])) {
    if (last < first) continue;
    const previous = merged.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  return merged;
}

/** Both lists are merged ones, here and below. */
export function intersect(a: readonly Interval[], b: readonly Interval[]): Interval[] {
  const shared: Interval[] = [];
  for (let i = 0, j = 0, x = a[0], y = b[0]; x && y; x = a[i], y = b[j]) {
    const [first, last] = [Math.max(x[0], y[0]), Math.min(x[1], y[1])];
    if (first <= last) shared.push([first, last]);
    if (x[1] < y[1]) i++;
    else j++;
  }
  return shared;
}

export function subtract(from: readonly Interval[], taken: readonly Interval[]): Interval[] {
  const gaps = taken.map(([, last], index): Interval => [last + 1, (taken[index + 1]?.[0] ?? Infinity) - 1]);
  return intersect(from, [[1, (taken[0]?.[0] ?? Infinity) - 1], ...gaps]);
}

export const sizeOf = (intervals: readonly Interval[]): number =>
  intervals.reduce((size, [first, last]) => size + last - first + 1, 0);

export function* each(intervals: readonly Interval[]): Generator<number> {
  for (const [first, last] of intervals) for (let line = first; line <= last; line++) yield line;
}

export const asScope = ([first, last]: Interval): string => (first === last ? `<${first}>` : `<${first},${last}>`);
