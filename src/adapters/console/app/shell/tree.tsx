import type { JSX } from "preact";
import type { WorkerSummary } from "../../../../core/api.ts";
import type { Outline } from "../api/shapes.ts";
import { Some } from "../parts/some.tsx";
import { Name } from "../parts/text.tsx";
import { FLOWS, hrefHere, hrefOfConversation, hrefOfUndertaking, MAIN, type Route } from "../route.ts";

/** Of the open workspace. */
export interface TreeProps {
  workers: WorkerSummary[];
  undertakings: Outline[];
  route: Route;
}

/** Workers, by the name of their parent. */
type Family = Map<string | undefined, WorkerSummary[]>;

export const Unfinished = (): JSX.Element => (
  <span class="dot live" role="img" aria-label="unfinished" title="Unfinished" />
);

interface BranchProps {
  workers?: WorkerSummary[];
  family: Family;
  route: Route;
  /** What their names all start with, and need not show. */
  prefix?: string;
}

function Branch({ workers = [], family, route, prefix = "" }: BranchProps): JSX.Element {
  const open = route.page === FLOWS ? undefined : (route.worker ?? MAIN);
  return (
    <Some items={workers} first={50} noun="workers">
      {(shown) =>
        shown.length > 0 && (
          <ul class="tree">
            {shown.map(({ name, live }) => (
              <li key={name}>
                <a href={open ? hrefHere({ worker: name }) : hrefOfConversation(name)} aria-current={name === open}>
                  <Name text={name.slice(prefix.length)} /> {live && <Unfinished />}
                </a>
                <Branch workers={family.get(name)} family={family} route={route} />
              </li>
            ))}
          </ul>
        )
      }
    </Some>
  );
}

function familyOf(workers: WorkerSummary[]): Family {
  const family: Family = new Map();
  for (const worker of workers) family.get(worker.parent)?.push(worker) ?? family.set(worker.parent, [worker]);
  return family;
}

function conversationOf(name: string, workers: WorkerSummary[]): string {
  const parent = workers.find((one) => one.name === name)?.parent;
  return parent === undefined ? name : conversationOf(parent, workers);
}

/** A workspace's conversations, then its flows and rooms. Only the one that is being looked at lists its passages. */
export function Tree({ workers, undertakings, route }: TreeProps): JSX.Element {
  const family = familyOf(workers);
  const owners = new Map(undertakings.flatMap(({ id, passages }) => passages.map(({ worker }) => [worker, id])));
  const ownedBy = (id?: string): WorkerSummary[] =>
    (family.get(undefined) ?? []).filter(({ name }) => owners.get(name) === id);
  const shown = route.page === FLOWS ? route.at : undefined;
  const open = shown ?? owners.get(conversationOf(route.worker ?? MAIN, workers));
  // A workspace that has held only flows has no `main` yet, and that is where a task is given.
  const conversations = undertakings.length > 0 && ownedBy().length === 0 ? [{ name: MAIN, live: false }] : ownedBy();
  return (
    <>
      <Branch workers={conversations} family={family} route={route} />
      <Some items={undertakings.toReversed()} first={10} noun="flows and rooms">
        {(latest) =>
          latest.length > 0 && (
            <ul class="tree">
              {latest.map(({ id, kind, name, state }) => (
                <li key={id}>
                  <a href={hrefOfUndertaking(id)} aria-current={id === shown} title={id}>
                    <span class="quiet">{kind}</span> <Name text={name} /> {state !== "ended" && <Unfinished />}
                  </a>
                  {id === open && <Branch workers={ownedBy(id)} family={family} route={route} prefix={`${id}-`} />}
                </li>
              ))}
            </ul>
          )
        }
      </Some>
    </>
  );
}
