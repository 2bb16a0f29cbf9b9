import type { JSX } from "preact";
import { freshId } from "../api/client.ts";
import type { Feed } from "../api/feed.ts";
import { useKept } from "../kept.ts";
import { Trouble, useAttempt } from "../parts/trouble.tsx";

/** Its id changes with its text, so a prompt that is sent again after a lost answer is taken once. */
interface Typed {
  text: string;
  id: string;
}

export function Composer({ feed, isBusy, onSent }: { feed: Feed; isBusy: boolean; onSent(): void }): JSX.Element {
  const [typed, setTyped] = useKept<Typed>(`prompt ${feed.subject.workspace} ${feed.worker}`);
  const [sending, stopping] = [useAttempt(), useAttempt()];
  const isBlank = !typed?.text.trim();

  async function send(event: Event): Promise<void> {
    event.preventDefault();
    if (!typed || isBlank || !(await sending.make(() => feed.prompt(typed.text, typed.id)))) return;
    setTyped(undefined);
    onSent();
  }

  // A phone's keyboard has no Shift+Enter, so there Enter is a new line.
  const sends = ({ key, shiftKey, isComposing }: KeyboardEvent): boolean =>
    key === "Enter" && !shiftKey && !isComposing && !matchMedia("(pointer: coarse)").matches;

  return (
    <form class="composer" onSubmit={send}>
      <Trouble problem={sending.problem ?? stopping.problem} isNews />
      <div class="box">
        <textarea
          id="prompt"
          rows={1}
          aria-label="Message"
          placeholder={isBusy ? "Steer it while it works" : "Describe a task"}
          value={typed?.text ?? ""}
          readOnly={sending.isBusy}
          onInput={({ currentTarget }) => setTyped({ text: currentTarget.value, id: freshId() })}
          onKeyDown={(event) => sends(event) && send(event)}
        />
        {isBusy && (
          <button type="button" onClick={() => stopping.make(() => feed.cancel())}>
            Stop
          </button>
        )}
        <button type="submit" class="primary" disabled={isBlank}>
          Send
        </button>
      </div>
    </form>
  );
}
