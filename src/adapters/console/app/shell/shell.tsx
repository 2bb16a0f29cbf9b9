import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Feed } from "../api/feed.ts";
import { useAction } from "../api/use-action.ts";
import { undertakingChanges } from "../api/use-undertaking.ts";
import { useCell } from "../cell.ts";
import { PAGES } from "../pages/index.ts";
import { Trouble } from "../parts/trouble.tsx";
import { MAIN, type Route } from "../route.ts";
import { useTicks } from "../ticks.ts";
import { Header } from "./header.tsx";
import { focusOn } from "./keys.ts";
import { Sidebar } from "./sidebar.tsx";

const [LIST_EVERY_MS, OUTLINE_EVERY_MS] = [30_000, 10_000];

export function Shell({ route, workspace }: { route: Route; workspace: string }): JSX.Element {
  const { worker = MAIN, at } = route;
  const feed = useMemo(() => new Feed(workspace, worker), [workspace, worker]);
  useLayoutEffect(() => feed.open(), [feed]);
  const state = useCell(feed.state);
  const { status, problem } = state;
  const changes = [workspace, status?.state ?? "idle", useCell(undertakingChanges)].join();
  const listed = useAction("workspace.list", {}, {}, [changes, useTicks(LIST_EVERY_MS)].join());
  const page = PAGES.find(({ id }) => id === route.page) ?? PAGES[0];

  // The tree stays in place, and keeps the focus, while another of its workers loads.
  const tree = useMemo(() => ({ workers: status?.workers ?? [] }), [workspace]);
  if (status) tree.workers = status.workers;

  const live = tree.workers.filter(({ live }) => live).map(({ name }) => name);
  const version = [changes, useTicks(OUTLINE_EVERY_MS), tree.workers.length, ...live].join();
  const outlined = useAction("undertaking.list", { brief: true }, { workspace }, version);
  const undertakings = outlined?.ok ? outlined.value.undertakings : undefined;

  // On a narrow screen the list of workspaces takes the page's place.
  const [isListing, setListing] = useState(false);
  useLayoutEffect(() => setListing(false), [route]);

  return (
    <div class={isListing ? "shell listing" : "shell"}>
      <Header workspace={workspace} worker={worker} page={page} status={status}>
        <button type="button" class="skip" onClick={() => focusOn(".request", "#prompt", ".scroller")}>
          Skip to the page
        </button>
        <button
          type="button"
          class="menu"
          aria-label="Workspaces"
          aria-controls="workspaces"
          aria-expanded={isListing}
          onClick={() => setListing(!isListing)}
        >
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <path d={isListing ? "M3 3l10 10M13 3L3 13" : "M2 4h12M2 8h12M2 12h12"} />
          </svg>
        </button>
      </Header>
      <Sidebar
        workspaces={listed?.ok ? listed.value.workspaces : []}
        workers={tree.workers}
        undertakings={undertakings ?? []}
        route={route}
      />
      <main>
        <Trouble problem={problem} isNews />
        {status ? (
          <page.View key={`${workspace} ${worker}`} {...state} {...{ feed, status, undertakings, at }} />
        ) : (
          !problem && <p class="loading">Loading…</p>
        )}
      </main>
    </div>
  );
}
