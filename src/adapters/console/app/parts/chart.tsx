import type { JSX } from "preact";

export interface Bar {
  name: string;
  /** Undefined is unknown, and draws nothing. */
  value?: number;
  limit?: number;
}

interface Props {
  title: string;
  note?: string;
  bars: Bar[];
  format(value: number): string;
  onPick(bar: Bar): void;
}

/** Few bars keep a sensible width. */
const LEAST_SLOTS = 8;
/** A limit that is further off would flatten the bars, and is left out. */
const LIMIT_WITHIN = 3;

/** The next round number up whose half is round too. */
function roundedUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/** Bars in a unit square that is stretched to fit. Labels are outside it, so they keep their size at any width. */
export function Chart({ title, note, bars, format, onPick }: Props): JSX.Element {
  const peak = bars.reduce((most, { value = 0 }) => Math.max(most, value), 0);
  const limits = bars.map(({ limit }) => (limit && limit <= LIMIT_WITHIN * peak ? limit : undefined));
  const top = roundedUp(limits.reduce((most: number, limit = 0) => Math.max(most, limit), peak) || 1);
  const slots = Math.max(LEAST_SLOTS, bars.length);
  const gap = slots > 150 ? 0 : 0.15;
  const limitLine = limits.map((limit, index) => (limit ? `M${index} ${1 - limit / top}h1` : "")).join("");
  return (
    <figure class="chart">
      <figcaption>
        <h2>{title}</h2> {note}
        {limitLine && <span class="key">Budget</span>}
      </figcaption>
      <div class="scale" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span>{format(value)}</span>
        ))}
      </div>
      <svg
        viewBox={`0 0 ${slots} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title}. The highest is ${format(peak)}. The table below has every value.`}
      >
        <path class="grid" d={[0, 0.5, 1].map((y) => `M0 ${y}H${slots}`).join("")} />
        {bars.map((bar, index) => {
          const height = (bar.value ?? 0) / top;
          return (
            // biome-ignore lint/a11y/noStaticElementInteractions: the table has the same links, for a keyboard
            <rect x={index + gap} y={1 - height} width={1 - 2 * gap} height={height} onClick={() => onPick(bar)}>
              <title>{`Turn ${bar.name}: ${format(bar.value ?? 0)}`}</title>
            </rect>
          );
        })}
        <path class="limit" d={limitLine} />
      </svg>
      <div class={bars.length > LEAST_SLOTS ? "axis" : "axis each"} aria-hidden="true">
        {(bars.length > LEAST_SLOTS ? [bars[0], bars[bars.length >> 1], bars.at(-1)] : bars).map((bar) => (
          <span>{bar?.name}</span>
        ))}
      </div>
    </figure>
  );
}
