// What flows and rooms both show.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { Feed } from "../api/feed.ts";
import type { Account, Passage } from "../api/shapes.ts";
import { useCell } from "../cell.ts";
import { cost, lineOf } from "../format.ts";
import { Standing } from "../parts/state.tsx";
import { Name } from "../parts/text.tsx";
import { hrefOfConversation, route } from "../route.ts";
import { Activity } from "../transcript/activity.tsx";

export const decider = (source: string): string =>
  source === "operator" ? "the operator's policy" : "the distribution's default";

/** A passage's words as they stream. */
function Live({ worker }: { worker: string }): JSX.Element | null {
  const feed = useMemo(() => new Feed(route.value.workspace ?? "", worker), [worker]);
  useLayoutEffect(() => feed.open(), [feed]);
  const { status } = useCell(feed.state);
  return status?.state === "running" ? <Activity feed={feed} status={status} /> : null;
}

interface CardProps {
  account: Account;
  title: string;
  /** Beside the title. */
  note?: string;
  /** What marks it out, such as being the answer. */
  honour?: string | false;
  /** Whether what it was for is on record. Until then it shows how it stands. */
  isSettled: boolean;
  passage?: Passage;
  children?: ComponentChildren;
}

/** One step of a flow, or one bid or turn of a room. */
export function Card({ account, title, note, honour, isSettled, passage, children }: CardProps): JSX.Element {
  const { state } = account;
  // A passage can end well and still be refused, which ends the whole.
  const status = isSettled ? 200 : account.status;
  return (
    <li class={honour ? "card honoured" : "card"}>
      <header>
        <h3>
          <Name text={title} />
        </h3>
        <span class="quiet">
          <Name text={lineOf(note, passage && Number(passage.usage.costUsd) > 0 && cost(passage.usage))} />
        </span>
        {honour && <span class="honour">{honour}</span>}
        {passage && (
          <a href={hrefOfConversation(passage.worker)} aria-label={`Conversation of ${title}`}>
            Conversation
          </a>
        )}
        {(account.kind === "flow" || !isSettled) && <Standing state={state} status={status} />}
      </header>
      {children}
      {passage?.status === 202 && state === "running" && <Live worker={passage.worker} />}
    </li>
  );
}
