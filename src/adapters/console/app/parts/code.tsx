import type { JSX } from "preact";
import { Some } from "./some.tsx";
import { revealed } from "./text.tsx";

interface Props {
  text: string;
  /** The number of each line, to show beside it. */
  numbers?: readonly number[];
  /** How many lines are drawn before more are asked for. */
  first?: number;
}

/** Lines wrap, so that nothing can wait out of sight to the right. */
export const Code = ({ text, numbers, first = 400 }: Props): JSX.Element => (
  <div class="code">
    <Some items={text.split("\n")} first={first} noun="lines">
      {(lines) =>
        lines.map((line, index) => (
          <div class="line">
            {numbers && <span class="number">{numbers[index]}</span>}
            <span class="source">{revealed(line, "code")}</span>
          </div>
        ))
      }
    </Some>
  </div>
);
