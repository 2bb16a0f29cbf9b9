import type { ComponentChildren, JSX } from "preact";
import type { Turn } from "../api/shapes.ts";
import { useAction } from "../api/use-action.ts";
import { Scroller } from "../parts/scroller.tsx";
import { Loaded } from "../parts/trouble.tsx";
import type { PageProps } from "./page.ts";

interface Props extends Pick<PageProps, "feed" | "status"> {
  label: string;
  children(turns: Turn[], last: Turn): ComponentChildren;
}

/** Changes whenever a packet may have been sent or answered. */
export const versionOf = ({ usage, lastRow, state }: PageProps["status"]): string =>
  [usage.requests, lastRow, state].join();

/** The frame of a page that is about a worker's turns, once it has any. */
export function WithTurns({ feed, status, label, children }: Props): JSX.Element {
  const outcome = useAction("turn.list", { worker: feed.worker }, feed.subject, versionOf(status));
  return (
    <Scroller label={label}>
      <Loaded outcome={outcome}>
        {({ turns }) => {
          const last = turns.at(-1);
          return last ? (
            children(turns, last)
          ) : (
            <div class="empty">
              <h2>No turns yet</h2>
              <p>This fills in once a model has been sent something.</p>
            </div>
          );
        }}
      </Loaded>
    </Scroller>
  );
}
