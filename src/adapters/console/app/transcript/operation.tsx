import type { JSX } from "preact";
import type { CommandProgress } from "../../../../core/api.ts";
import { isRecord, parseJson } from "../../../../core/contracts/json.ts";
import { clip } from "../../../../core/text/characters.ts";
import type { Row } from "../api/shapes.ts";
import { Fold } from "../parts/fold.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Trouble } from "../parts/trouble.tsx";
import { Body } from "./body.tsx";
import { factOf, type Step } from "./entries.ts";
import { Output, type Printed, printedIn } from "./output.tsx";

const GIST_CHARS = 120;

/** What an operation says, if that is prose and not code. */
function wordsOf({ op, body }: Row): string | undefined {
  if (op === "NOTE") return body?.text;
  const asked = op === "question" ? parseJson(body?.text ?? "") : undefined;
  return isRecord(asked) && typeof asked.message === "string" ? asked.message : undefined;
}

function outcomeOf(row: Row, printed: Printed | undefined): [tone: string, text?: string] {
  const { status, problem, exitCode }: Partial<Printed> = printed ?? row;
  if (printed && status === 102) return ["busy", row.op === "question" ? "waiting" : "running"];
  if (exitCode !== undefined) return [exitCode === 0 ? "good" : "bad", `exit ${exitCode}`];
  if (problem) return ["bad", problem.title.toLowerCase()];
  if (row.op === "WAIT") return ["quiet", factOf(row, "outcome")?.replace(/;.*/, "") ?? "slept"];
  if (row.facts?.superseded) return ["good", "amended"];
  return ["quiet", status === 201 ? "created" : (factOf(row, "change") ?? factOf(row, "range"))];
}

/** One line for an operation and how it came out, which opens to what it gave. A refusal is never folded away. */
export function Operation({ step, running }: { step: Step; running?: CommandProgress }): JSX.Element {
  const { row, outputs } = step;
  const printed = printedIn(outputs) ?? running;
  const [tone, outcome] = outcomeOf(row, printed);
  const target = [row.operands?.join(" → "), row.pattern].filter(Boolean).join(" ");
  const [aside, isCommand, words] = [factOf(row, "aside"), factOf(row, "stream") !== undefined, wordsOf(row)];
  const text = words ?? row.body?.text ?? "";
  const gist = clip(text.replace(/\n.*/s, " …"), GIST_CHARS);
  const hasMore = text !== "" && (target !== "" || gist !== text);
  const summary = (
    <>
      <span class="op">
        <Name text={row.op} />
      </span>
      <span class="subject">
        {words && !target ? <Words text={gist} /> : <Name text={target || gist} />}{" "}
        {aside && (
          <span class="aside">
            <Words text={aside} />
          </span>
        )}
      </span>
      {outcome && <span class={`outcome ${tone}`}>{outcome}</span>}
    </>
  );
  const inside = (): JSX.Element => (
    <>
      {hasMore && <Body row={row} />}
      {printed && <Output printed={printed} />}
    </>
  );
  // An exit code says all that its Problem would.
  const problem = row.problem ?? (printed?.exitCode === undefined ? printed?.problem : undefined);
  return (
    <li class="operation">
      {hasMore || isCommand ? (
        <Fold summary={summary} startsOpen={isCommand && row.op !== "question"}>
          {inside}
        </Fold>
      ) : (
        <div class="bare">{summary}</div>
      )}
      <Trouble problem={problem} />
    </li>
  );
}
