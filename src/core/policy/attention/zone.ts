/** A format costs far more to make than to use. */
const formats = new Map<string, Intl.DateTimeFormat>();

function formatOf(timeZone: string): Intl.DateTimeFormat {
  const key = timeZone.toLowerCase();
  const format = formats.get(key) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(key, format);
  return format;
}

export function isTimeZone(name: string): boolean {
  // Only some runtimes take a bare offset, and a signed budget must mean the same on all of them.
  if (!/^[a-z]/i.test(name)) return false;
  try {
    formatOf(name);
    return true;
  } catch {
    return false;
  }
}

/** How far the zone's wall clock is ahead of UTC at an instant, in milliseconds. */
export function offsetAt(zone: string, at: number): number {
  // Making the first format loads the locale data, which the default zone can do without.
  if (zone === "UTC") return 0;
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(formatOf(zone).format(at)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The instant after `from` at which the zone's clocks are reset, or else `to`, which is at most a day later. */
export function steadyUntil(zone: string, from: number, to: number): number {
  const offset = offsetAt(zone, from);
  if (offsetAt(zone, to) === offset) return to;
  let [before, after] = [Math.floor(from), Math.ceil(to)];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offsetAt(zone, middle) === offset) before = middle;
    else after = middle;
  }
  return after;
}
