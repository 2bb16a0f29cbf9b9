import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Feed } from "../api/feed.ts";
import type { Reply, Request } from "../api/shapes.ts";
import { keep } from "../kept.ts";
import { Name } from "../parts/text.tsx";
import { Trouble, useAttempt } from "../parts/trouble.tsx";
import { ProposalForm, titleOf } from "./proposal.tsx";
import { QuestionForm } from "./question.tsx";

interface Props {
  feed: Feed;
  requests: Request[];
  onAnswered(): void;
}

function Card({ request, feed, onReply }: { request: Request; feed: Feed; onReply(reply: Reply): void }): JSX.Element {
  const card = useRef<HTMLElement>(null);
  // The card takes the focus, never a button: a key that is held down must not decide anything.
  useEffect(() => {
    if (document.activeElement === document.body) card.current?.focus({ preventScroll: true });
  }, []);
  const { id, proposal, metadata, expiresAt } = request;
  const title = proposal ? titleOf(proposal) : "A question for you";
  return (
    <section class="entry request" ref={card} tabIndex={-1} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {metadata.worker !== feed.worker && (
          <span>
            from <Name text={metadata.worker} />
          </span>
        )}
        {expiresAt && <span>until {new Date(expiresAt).toLocaleTimeString()}</span>}
      </header>
      {proposal ? (
        <ProposalForm id={id} proposal={proposal} subject={feed.subject} onReply={onReply} />
      ) : (
        <QuestionForm request={request} onReply={onReply} />
      )}
    </section>
  );
}

/** What is waiting for a person. The server takes one worker's answers together, so they are put one by one and then sent. */
export function Requests({ feed, requests, onAnswered }: Props): JSX.Element | null {
  const [replies, setReplies] = useState<Record<string, Reply>>({});
  const attempt = useAttempt();
  const [current, ...later] = requests.filter(({ id }) => !replies[id]);
  if (!current) return null;

  async function onReply(id: string, reply: Reply): Promise<void> {
    const all = { ...replies, [id]: reply };
    if (later.length > 0) return setReplies(all);
    if (await attempt.make(() => feed.answer(all))) {
      for (const answered of Object.keys(all)) keep(answered, undefined);
      onAnswered();
    } else setReplies({});
  }

  return (
    <>
      <Card key={current.id} request={current} feed={feed} onReply={(reply) => onReply(current.id, reply)} />
      {later.length > 0 && <p class="entry quiet">{later.length} more after this</p>}
      <Trouble problem={attempt.problem} isNews />
    </>
  );
}
