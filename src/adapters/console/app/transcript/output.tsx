import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { CommandProgress } from "../../../../core/api.ts";
import { each } from "../../../../core/text/intervals.ts";
import type { Row } from "../api/shapes.ts";
import { Code } from "../parts/code.tsx";
import { factOf } from "./entries.ts";

const TAIL_LINES = 12;

/** What is known of a command's run, from its rows if it has any yet. */
export type Printed = Omit<CommandProgress, "stream">;

/** A row holds the start and the end of long output. */
function textOf({ body }: Row): string {
  const numbers = body?.numbers ? [...each(body.numbers)] : [];
  const lines = (body?.text.split("\n") ?? []).map((line, index) => {
    const missing = (numbers[index] ?? 0) - (numbers[index - 1] ?? 0) - 1;
    return missing > 0 ? `⋯ ${missing} more ⋯\n${line}` : line;
  });
  return lines.join("\n");
}

export function printedIn(outputs: Row[]): Printed | undefined {
  const [first] = outputs;
  if (!first) return undefined;
  const exitCode = factOf(first, "exitCode");
  return {
    status: first.status,
    problem: first.problem,
    exitCode: exitCode === undefined ? undefined : Number(exitCode),
    channels: Object.fromEntries(outputs.map((row) => [row.operands?.[0]?.split("#")[1] ?? "stdout", textOf(row)])),
  };
}

function Channel({ name, text }: { name: string; text: string }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const lines = text.replace(/\n$/, "").split("\n");
  const isCut = !isWhole && lines.length > TAIL_LINES;
  return (
    <div class="output">
      {name !== "stdout" && <span class="channel">{name}</span>}
      {isCut && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show earlier output
        </button>
      )}
      <Code text={lines.slice(isCut ? -TAIL_LINES : 0).join("\n")} />
    </div>
  );
}

export const Output = ({ printed }: { printed: Printed }): JSX.Element => (
  <>{Object.entries(printed.channels).map(([name, text]) => text && <Channel key={name} name={name} text={text} />)}</>
);
