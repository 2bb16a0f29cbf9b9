import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { WorkspaceInfo } from "../../../../core/api.ts";
import { credentials, signOut } from "../api/credentials.ts";
import { ago } from "../format.ts";
import { Some } from "../parts/some.tsx";
import { Name } from "../parts/text.tsx";
import { hrefOf } from "../route.ts";
import { Brand } from "./brand.tsx";
import { folderOf, labelOf, latestFirst } from "./names.ts";
import { NewWorkspace } from "./new-workspace.tsx";
import { ThemePicker } from "./theme.tsx";
import { Tree, type TreeProps, Unfinished } from "./tree.tsx";

const FILTER_FROM = 10;

interface Props extends TreeProps {
  workspaces: WorkspaceInfo[];
}

function Place({ workspace, ...open }: Omit<Props, "workspaces"> & { workspace: WorkspaceInfo }): JSX.Element {
  const { name, root, usedAt, createdAt, unfinished } = workspace;
  const isOpen = name === open.route.workspace;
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
      {isOpen && <Tree {...open} />}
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
