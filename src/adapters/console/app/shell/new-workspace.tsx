import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { act } from "../api/client.ts";
import { Trouble, useAttempt } from "../parts/trouble.tsx";
import { go } from "../route.ts";

export function NewWorkspace(): JSX.Element {
  const [dialog, attempt] = [useRef<HTMLDialogElement>(null), useAttempt()];

  const create = (form: HTMLFormElement): Promise<boolean> =>
    attempt.make(async () => {
      const created = await act(
        "workspace.create",
        Object.fromEntries([...new FormData(form)].filter(([, value]) => value)),
      );
      if (!created.ok) return created;
      dialog.current?.close();
      form.reset();
      go({ workspace: created.value.name });
      return created;
    });

  return (
    <>
      <button type="button" aria-label="New workspace" onClick={() => dialog.current?.showModal()}>
        New
      </button>
      <dialog ref={dialog} aria-label="New workspace">
        <form
          onSubmit={(event) => {
            event.preventDefault();
            void create(event.currentTarget);
          }}
        >
          <h2>New workspace</h2>
          <label class="field">
            Name
            <input name="name" autocomplete="off" placeholder="One is made up" />
          </label>
          <label class="field">
            Folder
            <input name="root" autocomplete="off" placeholder="The default one" />
          </label>
          <Trouble problem={attempt.problem} isNews />
          <div class="actions">
            <button type="submit" class="primary">
              Create
            </button>
            <button type="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
