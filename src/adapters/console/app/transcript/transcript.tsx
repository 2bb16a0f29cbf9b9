import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { CommandProgress } from "../../../../core/api.ts";
import type { Loop, Row, Status } from "../api/shapes.ts";
import { billed, lineOf, turnName } from "../format.ts";
import { Answer } from "../parts/answer.tsx";
import { Fold } from "../parts/fold.tsx";
import { endingWord } from "../parts/state.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Trouble } from "../parts/trouble.tsx";
import { hrefHere } from "../route.ts";
import { type Entry, entriesOf, factOf, type Step } from "./entries.ts";
import { Operation } from "./operation.tsx";

type Running = ReadonlyMap<string | undefined, CommandProgress>;

function Sender({ row }: { row: Row }): JSX.Element | null {
  const worker = factOf(row, "source")?.replace("worker://", "");
  return worker ? (
    <p class="sender">
      From{" "}
      <a href={hrefHere({ worker })}>
        <Name text={worker} />
      </a>
    </p>
  ) : null;
}

const TurnLink = ({ turn }: { turn: string }): JSX.Element => (
  <a
    class="turn"
    href={hrefHere({ page: "context", at: turn })}
    aria-label={`What the model saw on turn ${turn}`}
    title="What the model saw"
  >
    {turn}
  </a>
);

const Steps = ({ steps, running }: { steps: Step[]; running: Running }): JSX.Element => (
  <ol class="operations">
    {steps.map((step) => (
      <Operation key={step.row.address} step={step} running={running.get(factOf(step.row, "stream"))} />
    ))}
  </ol>
);

function Ending({ loop: { status, problem, usage } }: { loop: Loop }): JSX.Element {
  return (
    <div class="entry">
      {status !== 499 && <Trouble problem={problem} />}
      <p class="ending">{lineOf(endingWord(status), ...billed(usage))}</p>
    </div>
  );
}

function drawn(entry: Entry, running: Running): JSX.Element {
  switch (entry.kind) {
    case "prompt":
      return (
        <div class="entry prompt">
          <Sender row={entry.row} />
          <Words text={entry.row.body?.text ?? ""} />
        </div>
      );
    case "message":
    case "speech":
      return (
        <div class={`entry ${entry.kind}`}>
          {entry.kind === "speech" ? <TurnLink turn={turnName(entry.row)} /> : <Sender row={entry.row} />}
          <Answer text={entry.row.body?.text ?? ""} />
        </div>
      );
    case "survey":
      return (
        <div class="entry survey">
          <Fold summary="The engine looked around">{() => <Steps steps={entry.steps} running={running} />}</Fold>
        </div>
      );
    case "steps":
      return (
        <div class="entry">
          {entry.steps.some(({ row }) => !row.origin) && <TurnLink turn={entry.turn} />}
          <Steps steps={entry.steps} running={running} />
        </div>
      );
    case "ending":
      return <Ending loop={entry.loop} />;
  }
}

/** A log only grows, so an entry is drawn again only if it has gained a row or has a command running. */
function EntryView({ entry, running }: { entry: Entry; running: Running }): JSX.Element {
  const steps = "steps" in entry ? entry.steps : [];
  const size = steps.reduce((sum, { outputs }) => sum + 1 + outputs.length, 0);
  const isLive = steps.some(({ row }) => running.has(factOf(row, "stream")));
  return useMemo(() => drawn(entry, running), [size, isLive && running]);
}

export function Transcript({ rows, status }: { rows: Row[]; status: Status }): JSX.Element {
  const running = new Map(status.commands.map((command) => [command.stream, command]));
  return (
    <>
      {entriesOf(rows, status.loops).map((entry) => (
        <EntryView key={entry.key} entry={entry} running={running} />
      ))}
    </>
  );
}
