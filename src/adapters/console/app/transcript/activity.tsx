import type { JSX } from "preact";
import type { Feed } from "../api/feed.ts";
import type { Status } from "../api/shapes.ts";
import { useCell } from "../cell.ts";
import { Code } from "../parts/code.tsx";
import { Words } from "../parts/text.tsx";
import { Trouble, useAttempt } from "../parts/trouble.tsx";

const DRAFT_LINES = 14;

const endOf = (text: string): string => text.trim().split("\n").slice(-DRAFT_LINES).join("\n");

function Halted({ feed, status }: { feed: Feed; status: Status }): JSX.Element {
  const attempt = useAttempt();
  return (
    <div class="entry halted">
      {status.reason ? <Trouble problem={status.reason} /> : <p>This task is unfinished, and nothing is running it.</p>}
      <button type="button" onClick={() => attempt.make(() => feed.resume())}>
        Resume
      </button>
      <Trouble problem={attempt.problem} isNews />
    </div>
  );
}

/** What is happening below the last row: the model's words as they come, or why there are none. */
export function Activity({ feed, status }: { feed: Feed; status: Status }): JSX.Element | null {
  const { reasoning, text, notice } = useCell(feed.draft);
  if (status.loops.at(-1)?.status !== 202) return null;
  if (status.state === "parked" || status.state === "stopped") return <Halted feed={feed} status={status} />;
  if (status.state === "asking") return null;
  const doing =
    status.state === "elsewhere" ? "Running in another process" : text ? "Writing" : reasoning ? "Thinking" : "Working";
  return (
    <div class="entry activity">
      {reasoning && (
        <p class="reasoning">
          <Words text={endOf(reasoning)} />
        </p>
      )}
      {text && <Code text={endOf(text)} />}
      <p class="doing">
        <span class="dot running" /> <Words text={notice ?? doing} />
      </p>
    </div>
  );
}
