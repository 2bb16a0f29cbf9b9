import type { JSX } from "preact";

/** A few headline numbers, by their names. */
export const Figures = ({ figures }: { figures: Record<string, string> }): JSX.Element => (
  <dl class="figures">
    {Object.entries(figures).map(([name, value]) => (
      <div>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);
