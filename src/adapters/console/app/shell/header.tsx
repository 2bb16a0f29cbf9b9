import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Status } from "../api/shapes.ts";
import { cost } from "../format.ts";
import { PAGES } from "../pages/index.ts";
import type { Page } from "../pages/page.ts";
import { STATES } from "../parts/state.tsx";
import { Name, plain } from "../parts/text.tsx";
import { hrefHere } from "../route.ts";
import { labelOf } from "./names.ts";

interface Props {
  workspace: string;
  worker: string;
  page: Page;
  status?: Status;
  /** Goes before the title. */
  children: ComponentChildren;
}

export function Header({ workspace, worker, page, status, children }: Props): JSX.Element {
  const [label, loop] = [labelOf(workspace), status?.loops.at(-1)];
  // The state is the whole thread's, in which this worker's part may be over.
  const [state, model] = [status && loop?.status === 202 ? status.state : "idle", loop?.model];
  useEffect(() => {
    document.title = [state !== "idle" && STATES[state], plain(label), "Fenceline"].filter(Boolean).join(" · ");
  }, [label, state]);
  return (
    <header class="header">
      <div class="title">
        {children}
        <h1>
          <Name text={label} />
          {!page.isOfWorkspace && (
            <>
              {" "}
              <span class="quiet">/</span> <Name text={worker} />
            </>
          )}
        </h1>
        {!page.isOfWorkspace && (
          <p class="bill">
            {model && <Name text={model} />}
            {status && Number(status.usage.costUsd) > 0 && <span>{cost(status.usage)}</span>}
          </p>
        )}
        <p class={`state ${state}`} role="status">
          {status && !(page.isOfWorkspace && state === "idle") && (
            <>
              <span class={`dot ${state}`} /> {STATES[state]}
            </>
          )}
        </p>
      </div>
      <nav class="tabs" aria-label="Pages">
        {PAGES.map(({ id, title }, index) => (
          <a
            href={hrefHere({ page: id })}
            aria-current={id === page.id && "page"}
            aria-keyshortcuts={String(index + 1)}
          >
            {title}
          </a>
        ))}
      </nav>
    </header>
  );
}
