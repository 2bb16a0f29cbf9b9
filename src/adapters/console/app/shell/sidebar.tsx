import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { WorkerSummary, WorkspaceInfo } from "../../../../core/api.ts";
import { credentials, signOut } from "../api/credentials.ts";
import { ago } from "../format.ts";
import { Some } from "../parts/some.tsx";
import { Name } from "../parts/text.tsx";
import { hrefHere, hrefOf, MAIN, type Route } from "../route.ts";
import { Brand } from "./brand.tsx";
import { folderOf, labelOf, latestFirst } from "./names.ts";
import { NewWorkspace } from "./new-workspace.tsx";
import { ThemePicker } from "./theme.tsx";

const FILTER_FROM = 10;

interface Props {
  workspaces: WorkspaceInfo[];
  /** Those of the open workspace. */
  workers: WorkerSummary[];
  route: Route;
}

const Unfinished = (): JSX.Element => <span class="dot live" role="img" aria-label="unfinished" title="Unfinished" />;

function Tree({
  family,
  parent,
  open,
}: {
  family: Map<string | undefined, WorkerSummary[]>;
  parent?: string;
  open: string;
}): JSX.Element {
  return (
    <Some items={family.get(parent) ?? []} first={50} noun="workers">
      {(workers) =>
        workers.length > 0 && (
          <ul class="tree">
            {workers.map(({ name, live }) => (
              <li key={name}>
                <a href={hrefHere({ worker: name })} aria-current={name === open}>
                  <Name text={name} /> {live && <Unfinished />}
                </a>
                <Tree family={family} parent={name} open={open} />
              </li>
            ))}
          </ul>
        )
      }
    </Some>
  );
}

function familyOf(workers: WorkerSummary[]): Map<string | undefined, WorkerSummary[]> {
  const family = new Map<string | undefined, WorkerSummary[]>();
  for (const worker of workers) family.get(worker.parent)?.push(worker) ?? family.set(worker.parent, [worker]);
  return family;
}

function Place({ workspace, workers, route }: Omit<Props, "workspaces"> & { workspace: WorkspaceInfo }): JSX.Element {
  const { name, root, usedAt, createdAt, unfinished } = workspace;
  const isOpen = name === route.workspace;
  return (
    <li class={isOpen ? "place open" : "place"}>
      <a href={hrefOf({ workspace: name })} aria-current={isOpen}>
        <span class="label">
          <Name text={labelOf(name)} /> {unfinished.length > 0 && <Unfinished />}
        </span>
        <span class="quiet" title={root}>
          <Name text={folderOf(workspace)} /> · {ago(Math.max(usedAt, createdAt))}
        </span>
      </a>
      {isOpen && <Tree family={familyOf(workers)} open={route.worker ?? MAIN} />}
    </li>
  );
}

export function Sidebar({ workspaces, ...rest }: Props): JSX.Element {
  const [filter, setFilter] = useState("");
  const matching = latestFirst(workspaces).filter(({ name, root }) =>
    `${labelOf(name)} ${root ?? ""}`.toLowerCase().includes(filter.toLowerCase()),
  );
  return (
    <nav class="sidebar" id="workspaces" aria-label="Workspaces">
      <div class="top">
        <Brand />
        <NewWorkspace />
      </div>
      {workspaces.length >= FILTER_FROM && (
        <input
          type="search"
          aria-label="Filter workspaces"
          placeholder="Filter"
          value={filter}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      )}
      <div class="places">
        <Some items={matching} first={50} noun="workspaces">
          {(shown) => (
            <ul>
              {shown.map((workspace) => (
                <Place key={workspace.name} workspace={workspace} {...rest} />
              ))}
            </ul>
          )}
        </Some>
      </div>
      <div class="bottom">
        <ThemePicker />
        {credentials.value.token && (
          <button type="button" onClick={() => signOut()}>
            Sign out
          </button>
        )}
      </div>
    </nav>
  );
}
