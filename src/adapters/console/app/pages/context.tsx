import type { JSX } from "preact";
import type { SentRow, TurnView } from "../../../../core/api.ts";
import type { Turn } from "../api/shapes.ts";
import { useAction } from "../api/use-action.ts";
import { count, share, turnName } from "../format.ts";
import { Code } from "../parts/code.tsx";
import { Figures } from "../parts/figures.tsx";
import { Fold } from "../parts/fold.tsx";
import { Some } from "../parts/some.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Loaded, Trouble } from "../parts/trouble.tsx";
import { hrefHere } from "../route.ts";
import type { PageProps } from "./page.ts";
import { versionOf, WithTurns } from "./turns.tsx";

const isFolded = ({ lines, shown }: SentRow): boolean => lines > 0 && shown === 0;

function Picker({ turns, name }: { turns: Turn[]; name: string }): JSX.Element {
  const names = turns.map(turnName);
  const [previous, next] = [-1, 1].map((step) => names[names.indexOf(name) + step]);
  const show = (at?: string): void => void (at && location.assign(hrefHere({ at })));
  return (
    <div class="picker">
      <h2>What the model saw</h2>
      <button type="button" aria-label="Previous turn" aria-disabled={!previous} onClick={() => show(previous)}>
        ‹
      </button>
      <select aria-label="Turn" value={name} onChange={({ currentTarget }) => show(currentTarget.value)}>
        {names.map((one) => (
          <option value={one}>Turn {one}</option>
        ))}
      </select>
      <button type="button" aria-label="Next turn" aria-disabled={!next} onClick={() => show(next)}>
        ›
      </button>
    </div>
  );
}

interface PartProps {
  title: JSX.Element | string;
  note?: string;
  part: { text: string; weight: number };
  heaviest: number;
  startsOpen?: boolean;
}

function Part({ title, note, part: { text, weight }, heaviest, startsOpen }: PartProps): JSX.Element {
  const summary = (
    <>
      <span class="subject">
        {title} {note && <span class="badge">{note}</span>}
      </span>
      <svg class="weight" viewBox={`0 0 ${heaviest} 1`} preserveAspectRatio="none" aria-hidden="true">
        <rect width={weight} height={1} />
      </svg>
      <span class="amount">{count(weight)}</span>
    </>
  );
  return (
    <li class="operation">
      <Fold summary={summary} startsOpen={startsOpen}>
        {() => <Code text={text.trim()} />}
      </Fold>
    </li>
  );
}

function RowPart({ row, heaviest }: { row: SentRow; heaviest: number }): JSX.Element {
  const { address, operands = [], lines, shown } = row;
  const note = isFolded(row) ? "folded" : shown < lines ? `${shown} of ${lines} lines` : undefined;
  const title = (
    <>
      <Name text={address.replace("log:///", "")} />{" "}
      <span class="aside">
        <Name text={operands.join(" → ")} />
      </span>
    </>
  );
  return <Part title={title} note={note} part={row} heaviest={heaviest} />;
}

function Packet({ view: { single, weight, budget, system, rows, tail, responses } }: { view: TurnView }): JSX.Element {
  const heaviest = [system, tail, ...rows].reduce((most, part) => Math.max(most, part.weight), 1);
  return (
    <>
      {single ? (
        <p class="quiet">A single call, with no tools and no log.</p>
      ) : (
        <Figures
          figures={{
            Weight: count(weight),
            "Of the budget": share(weight, budget),
            Rows: count(rows.length),
            Folded: count(rows.filter(isFolded).length),
          }}
        />
      )}
      <div class="captions" aria-hidden="true">
        <span>Sent, in order</span>
        <span>Weight</span>
      </div>
      <ol class="operations">
        <Part title="System prompt" part={system} heaviest={heaviest} />
      </ol>
      <Some items={rows} first={300} noun="rows">
        {(shown) =>
          shown.length > 0 && (
            <ol class="operations">
              {shown.map((row) => (
                <RowPart key={row.address} row={row} heaviest={heaviest} />
              ))}
            </ol>
          )
        }
      </Some>
      <ol class="operations">
        <Part title={single ? "Prompt" : "Status and budget"} startsOpen={single} part={tail} heaviest={heaviest} />
      </ol>
      <h2>What it replied</h2>
      {responses.length === 0 && <p class="quiet">No reply has come.</p>}
      {responses.map(({ reasoning, text, problem }) => (
        <div class="reply">
          {reasoning && (
            <p class="reasoning">
              <Words text={reasoning} />
            </p>
          )}
          {text && <Code text={text.trim()} />}
          <Trouble problem={problem} />
        </div>
      ))}
    </>
  );
}

function Seen({ feed, status, name, isLast }: PageProps & { name: string; isLast: boolean }): JSX.Element {
  const outcome = useAction(
    "turn.read",
    { worker: feed.worker, turn: name },
    feed.subject,
    isLast && versionOf(status),
  );
  return <Loaded outcome={outcome}>{(view) => <Packet key={name} view={view} />}</Loaded>;
}

/** One turn's packet, part by part. With none chosen, it keeps up with the latest. */
export const ContextPage = (props: PageProps): JSX.Element => (
  <WithTurns feed={props.feed} status={props.status} label="Context">
    {(turns, last) => {
      const name = props.at ?? turnName(last);
      return (
        <>
          <Picker turns={turns} name={name} />
          <Seen {...props} name={name} isLast={name === turnName(last)} />
        </>
      );
    }}
  </WithTurns>
);
