import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { Scroller } from "../parts/scroller.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Trouble, useAttempt } from "../parts/trouble.tsx";
import { Requests } from "../requests/requests.tsx";
import { hrefHere, hrefOfUndertaking } from "../route.ts";
import { Activity } from "../transcript/activity.tsx";
import { Composer } from "../transcript/composer.tsx";
import { useScroll } from "../transcript/scroll.ts";
import { Transcript } from "../transcript/transcript.tsx";
import type { PageProps } from "./page.ts";

function Welcome(): JSX.Element {
  useEffect(() => document.getElementById("prompt")?.focus(), []);
  return (
    <div class="empty">
      <h2>What should it work on?</h2>
      <p>Each operation appears here with its result. Whatever needs approval waits for you.</p>
    </div>
  );
}

export function ConversationPage({ feed, rows, hasEarlier, status, requests, undertakings }: PageProps): JSX.Element {
  const [scroll, earlier] = [useScroll(), useAttempt()];
  const { thread = "" } = feed.subject;
  const around = undertakings?.find(({ passages }) => passages.some(({ worker }) => worker === thread));
  return (
    <>
      <Scroller label="Conversation" view={scroll.ref}>
        {hasEarlier && (
          <button type="button" class="more" onClick={() => earlier.make(() => feed.readEarlier(scroll.hold))}>
            Show earlier
          </button>
        )}
        <Trouble problem={earlier.problem} isNews />
        {status.loops.length === 0 && feed.isThread && <Welcome />}
        <Transcript rows={rows} status={status} />
        {status.prompts.map((text) => (
          <div class="entry prompt waiting">
            <Words text={text} />
            <p class="sender">Not seen by the model yet</p>
          </div>
        ))}
        <Activity feed={feed} status={status} />
        <Requests
          key={requests.map(({ id }) => id).join()}
          feed={feed}
          requests={requests}
          onAnswered={scroll.follow}
        />
      </Scroller>
      {scroll.isAway && (
        <div class="latest">
          <button type="button" onClick={scroll.follow}>
            ↓ {requests.length > 0 ? "Waiting for you" : "Latest"}
          </button>
        </div>
      )}
      {around ? (
        <p class="composer quiet">
          This is part of the {around.kind}{" "}
          <a href={hrefOfUndertaking(around.id)}>
            <Name text={around.name} />
          </a>
          , which gives it its prompts.
        </p>
      ) : feed.isThread ? (
        <Composer feed={feed} isBusy={status.state !== "idle"} onSent={scroll.follow} />
      ) : (
        <p class="composer quiet">
          This worker takes no prompts from here. Its conversation is{" "}
          <a href={hrefHere({ worker: thread })}>
            <Name text={thread} />
          </a>
          .
        </p>
      )}
    </>
  );
}
