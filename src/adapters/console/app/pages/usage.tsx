import type { JSX } from "preact";
import type { Turn } from "../api/shapes.ts";
import { cacheShare, compact, cost, count, dollars, share, turnName } from "../format.ts";
import { type Bar, Chart } from "../parts/chart.tsx";
import { Figures } from "../parts/figures.tsx";
import { Some } from "../parts/some.tsx";
import { hrefHere } from "../route.ts";
import type { PageProps } from "./page.ts";
import { WithTurns } from "./turns.tsx";

const COLUMNS: [title: string, value: (turn: Turn) => string, isOptional?: true][] = [
  ["Weight", ({ weight }) => count(weight)],
  ["Of budget", ({ weight, budget }) => share(weight, budget), true],
  ["In", ({ usage }) => count(usage.inputTokens)],
  ["Cached", ({ usage }) => cacheShare(usage), true],
  ["Out", ({ usage }) => count(usage.outputTokens)],
  ["Cost", ({ usage }) => cost(usage)],
];

const hrefOfTurn = (at: string): string => hrefHere({ page: "context", at });

const Table = ({ turns }: { turns: Turn[] }): JSX.Element => (
  <table class="turns">
    <caption>Turns, latest first</caption>
    <thead>
      <tr>
        <th scope="col">Turn</th>
        {COLUMNS.map(([title, , isOptional]) => (
          <th scope="col" class={isOptional && "optional"}>
            {title}
          </th>
        ))}
      </tr>
    </thead>
    <tbody>
      {turns.map((turn) => (
        <tr key={turnName(turn)}>
          <th scope="row">
            <a href={hrefOfTurn(turnName(turn))}>{turnName(turn)}</a>
          </th>
          {COLUMNS.map(([, value, isOptional]) => (
            <td class={isOptional && "optional"}>{value(turn)}</td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);

function Charts({ turns, last }: { turns: Turn[]; last: Turn }): JSX.Element {
  const onPick = ({ name }: Bar): void => location.assign(hrefOfTurn(name));
  const weights = turns.map((turn) => ({ name: turnName(turn), value: turn.weight, limit: turn.budget }));
  const costs = turns.map((turn) => ({ name: turnName(turn), value: Number(turn.usage.costUsd) || undefined }));
  const note = last.budget ? `now ${share(last.weight, last.budget)} of ${compact(last.budget)}` : undefined;
  return (
    <>
      <Chart title="Context by turn" note={note} bars={weights} format={compact} onPick={onPick} />
      {costs.some(({ value }) => value) ? (
        <Chart title="Cost by turn" bars={costs} format={dollars} onPick={onPick} />
      ) : (
        <p class="quiet">No turn has a known cost.</p>
      )}
    </>
  );
}

export const UsagePage = ({ feed, status }: PageProps): JSX.Element => (
  <WithTurns feed={feed} status={status} label="Usage">
    {(turns, last) => (
      <>
        <Figures
          figures={{
            Cost: cost(status.usage),
            "Tokens in": compact(status.usage.inputTokens),
            "From cache": cacheShare(status.usage),
            "Tokens out": compact(status.usage.outputTokens),
          }}
        />
        {status.workers.some(({ parent }) => parent === feed.worker) && (
          <p class="quiet">The totals include the workers that it delegated to. The turns are its own.</p>
        )}
        <Charts turns={turns} last={last} />
        <Some items={turns.toReversed()} first={100} noun="turns">
          {(shown) => <Table turns={shown} />}
        </Some>
      </>
    )}
  </WithTurns>
);
