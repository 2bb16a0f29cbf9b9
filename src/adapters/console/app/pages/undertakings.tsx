import type { JSX } from "preact";
import { act } from "../api/client.ts";
import type { Account, Outline } from "../api/shapes.ts";
import { useUndertaking } from "../api/use-undertaking.ts";
import { ago, billed, lineOf } from "../format.ts";
import { Scroller } from "../parts/scroller.tsx";
import { Some } from "../parts/some.tsx";
import { Standing } from "../parts/state.tsx";
import { Name } from "../parts/text.tsx";
import { Trouble, useAttempt } from "../parts/trouble.tsx";
import { hrefOfConversation, hrefOfUndertaking } from "../route.ts";
import { Flow } from "../undertakings/flow.tsx";
import { Room } from "../undertakings/room.tsx";
import type { PageProps } from "./page.ts";

function List({ undertakings }: { undertakings?: Outline[] }): JSX.Element {
  if (!undertakings) return <p class="loading">Loading…</p>;
  if (undertakings.length === 0)
    return (
      <div class="empty">
        <h2>No flows or rooms yet</h2>
        <p>
          Those that run in this workspace appear here. Start one with <code>fenceline flow run</code> or{" "}
          <code>fenceline room run</code>, or through the API.
        </p>
      </div>
    );
  return (
    <>
      <h2>Flows and rooms</h2>
      <Some items={undertakings.toReversed()} first={100} noun="flows and rooms">
        {(shown) => (
          <ol class="cards">
            {shown.map(({ id, kind, name, at, state, status }) => (
              <li key={id} class="card">
                <header>
                  <h3>
                    <a href={hrefOfUndertaking(id)}>
                      <Name text={name} />
                    </a>
                  </h3>
                  <span class="quiet">
                    <Name text={lineOf(kind, id, ago(at))} />
                  </span>
                  <Standing state={state} status={status} />
                </header>
              </li>
            ))}
          </ol>
        )}
      </Some>
    </>
  );
}

/** Why it is not running, if it is not. */
function Halt({ account: { state, reason, ending, passages } }: { account: Account }): JSX.Element | null {
  const worker = passages.at(-1)?.worker;
  if (state === "asking" && worker)
    return (
      <p class="waiting-note">
        A passage is waiting for you. <a href={hrefOfConversation(worker)}>Decide in its conversation</a>
      </p>
    );
  if (state === "stopped" && !reason) return <p class="waiting-note">It is unfinished, and nothing is running it.</p>;
  return <Trouble problem={ending?.status === 499 ? undefined : (ending?.problem ?? reason)} />;
}

function One({ workspace, id }: { workspace?: string; id: string }): JSX.Element {
  const [{ account, problem, lookNow }, attempt] = [useUndertaking(workspace, id), useAttempt()];
  if (!account) return problem ? <Trouble problem={problem} isNews /> : <p class="loading">Loading…</p>;
  const { kind, name, at, state, status, usage } = account;
  const ask = (verb: "resume" | "cancel") => () =>
    attempt.make(() => act(`undertaking.${verb}`, { id }, { workspace }).finally(lookNow));
  return (
    <>
      <div class="undertaking">
        <div>
          <h2 class="headline">
            <Name text={name} /> <span class="badge">{kind}</span>
          </h2>
          <p class="quiet">
            <Name text={lineOf(id, ago(at), ...billed(usage))} />
          </p>
        </div>
        <div role="status">
          <Standing state={state} status={status} />
        </div>
        {state === "stopped" && (
          <button type="button" class="primary" onClick={ask("resume")}>
            Resume
          </button>
        )}
        {state !== "ended" && state !== "elsewhere" && (
          <button type="button" onClick={ask("cancel")}>
            Cancel
          </button>
        )}
      </div>
      <Trouble problem={attempt.problem ?? problem} isNews />
      <Halt account={account} />
      {kind === "flow" ? <Flow account={account} /> : <Room account={account} />}
    </>
  );
}

/** The workspace's flows and rooms, or the one that is chosen, as it runs. */
export const UndertakingsPage = ({ feed, undertakings, at }: PageProps): JSX.Element => (
  <Scroller label="Flows and rooms">
    {at ? <One key={at} workspace={feed.subject.workspace} id={at} /> : <List undertakings={undertakings} />}
  </Scroller>
);
