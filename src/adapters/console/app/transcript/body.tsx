import type { JSX } from "preact";
import { isRecord, parseJson } from "../../../../core/contracts/json.ts";
import { oneLine } from "../../../../core/text/characters.ts";
import { each } from "../../../../core/text/intervals.ts";
import type { Row } from "../api/shapes.ts";
import { Code } from "../parts/code.tsx";

/** A FIND's results are JSON for the model. A person gets a line for each. */
function listed(text: string): string | undefined {
  const found = parseJson(text);
  const results = Array.isArray(found) ? found.flat() : [];
  if (results.length === 0 || !results.every((result) => isRecord(result) && result.path)) return undefined;
  return results
    .map(({ path, region, matched, summary }) =>
      [path, region, matched, summary]
        .filter(Boolean)
        .map((part) => oneLine(String(part)))
        .join("  "),
    )
    .join("\n");
}

/** What an operation gave back. */
export function Body({ row: { op, body, clipped } }: { row: Row }): JSX.Element | null {
  if (!body) return null;
  const isFind = op === "FIND";
  return (
    <>
      <Code
        text={(isFind && listed(body.text)) || body.text}
        numbers={!isFind && body.numbers ? [...each(body.numbers)] : undefined}
      />
      {clipped && <p class="quiet">The rest is too long to send.</p>}
    </>
  );
}
