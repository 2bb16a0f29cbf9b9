import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Explanation, Inspection } from "../../../../core/api.ts";
import { useAction } from "../api/use-action.ts";
import { ago, count } from "../format.ts";
import { Figures } from "../parts/figures.tsx";
import { Fold } from "../parts/fold.tsx";
import { Scroller } from "../parts/scroller.tsx";
import { Some } from "../parts/some.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Loaded } from "../parts/trouble.tsx";
import { hrefHere } from "../route.ts";
import { labelOf } from "../shell/names.ts";
import { useTicks } from "../ticks.ts";
import type { PageProps } from "./page.ts";
import { versionOf } from "./turns.tsx";

const LOOK_EVERY_MS = 10_000;

type Detail = Inspection["summary"]["details"][number];

const HEALTH = {
  blocked: "All work is refused until an operator has seen to this.",
  "safe-mode": "Safe mode is on: no producer is asked. Limits and guards still hold.",
};

const arrowed = (text: string): string => text.replaceAll(" -> ", " → ");

const Drill = ({ to, children }: { to: string; children: ComponentChildren }): JSX.Element => (
  <a href={hrefHere({ at: to })}>{children}</a>
);

const Rows = ({ details }: { details: readonly (Detail & { at?: string })[] }): JSX.Element => (
  <Some items={details} first={20} noun="rows">
    {(shown) => (
      <dl class="details">
        {shown.map(({ ref, name, summary, at }) => (
          <div>
            <dt>
              <Drill to={ref}>{at ? ago(Date.parse(at)) : <Name text={name} />}</Drill>
            </dt>
            <dd>
              <Words text={arrowed(summary)} />
            </dd>
          </div>
        ))}
      </dl>
    )}
  </Some>
);

/** With nothing to list it says `none`, or if there is no such word, it is left out. */
function Part({ title, details, none }: { title: string; details: Detail[]; none?: string }): JSX.Element | null {
  if (details.length === 0 && !none) return null;
  return (
    <>
      <h2>{title}</h2>
      {details.length > 0 ? <Rows details={details} /> : <p class="quiet">{none}</p>}
    </>
  );
}

function Decisive({ refusal }: { refusal: NonNullable<Inspection["decisive"]> }): JSX.Element {
  const { ref, code, boundary, axis, sources, at, workspace, worker } = refusal;
  return (
    <div class="decisive">
      <h2>Decisive restriction</h2>
      <p class="headline">
        <Drill to={ref}>{code}</Drill> at <Name text={axis ? `${boundary} (${axis})` : boundary} />
      </p>
      {sources.map(({ ref, kind, name, signed }) => (
        <p>
          From {kind === "unknown" ? <Name text={name} /> : <Drill to={ref}>{<Name text={name} />}</Drill>}
          {signed && (
            <>
              , signed {ago(Date.parse(signed.at))} by{" "}
              {signed.key ? <Drill to={signed.operator}>{signed.key.slice(0, 20)}</Drill> : "a former operator"}
            </>
          )}
          {signed?.reason && (
            <q>
              <Words text={signed.reason} />
            </q>
          )}
        </p>
      ))}
      {sources.length === 0 && <p>From the engine's own rules.</p>}
      {at && (
        <p class="quiet">
          Refused {ago(Date.parse(at))}
          {workspace && <Name text={` in ${labelOf(workspace)} / ${worker}`} />}
        </p>
      )}
    </div>
  );
}

function Attention({ attention }: Pick<Inspection, "attention">): JSX.Element {
  const { use } = attention;
  return (
    <>
      <Part title="Attention" details={[attention]} />
      {use && (
        <Figures
          figures={{
            Prompts: `${count(use.prompts)} of ${count(use.most)}`,
            Grouped: count(use.grouped),
            Deferred: count(use.deferred),
            Denied: count(use.denied),
          }}
        />
      )}
    </>
  );
}

function Overview({ all }: { all: Inspection }): JSX.Element {
  const { decisive, health, defaults, generations, peers, registries, audit } = all;
  const isLive = ({ state }: { state: string }): boolean => ["active", "session-active", "quarantined"].includes(state);
  const declared = [...all.guards, ...all.derived, ...all.selections];
  const ended = [...generations, ...all.envelopes, ...declared, ...all.budgets].filter((one) => !isLive(one));
  const folded: Record<string, Detail[]> = {
    Refusals: all.refusals,
    Hooks: all.hooks.toSorted((a, b) => b.producers.length - a.producers.length),
    "Operators and trust roots": [...all.operators, ...all.trustRoots],
    "Installed packages": all.packages,
    Registries: registries.entries,
    Ended: ended.map((one) => (one.kind === "generation" ? one : { ...one, summary: `${one.state}: ${one.summary}` })),
  };
  return (
    <>
      {health !== "sound" && <p class="trouble">{HEALTH[health]}</p>}
      {decisive && <Decisive refusal={decisive} />}
      {all["operator-policy"] === "absent" ? (
        <p>
          No operator policy is in force. The <Drill to={defaults.ref}>distribution's defaults</Drill> hold, with this
          server's own settings.
        </p>
      ) : (
        !decisive && <p>Operator policy is in force, and no refusal is on record.</p>
      )}
      <Part title="Safe mode and damage" details={[...(all.safeMode ? [all.safeMode] : []), ...all.damage]} />
      <Part title="Security notices" details={all.attention.security.notices} />
      <Part title="Differences from the defaults" details={all.differences} none="There are none." />
      <Attention attention={all.attention} />
      <Part title="Packages" details={generations.filter(isLive)} none="None is active." />
      <Part title="Guards, derived sets and registry selections" details={declared.filter(({ inForce }) => inForce)} />
      <Part title="Peers" details={peers.entries} none={peers.available ? "There are none." : "Unavailable."} />
      <h2>More</h2>
      <div class="folds">
        {Object.entries(folded)
          .filter(([, details]) => details.length > 0)
          .map(([title, details]) => (
            <Fold key={title} summary={`${title} (${count(details.length)})`}>
              {() => <Rows details={details} />}
            </Fold>
          ))}
      </div>
      {audit.unreadable > 0 && <p class="trouble">Records of decisions that cannot be read: {audit.unreadable}.</p>}
    </>
  );
}

function Explained({ entry: { kind, name, ref, summary, facts } }: { entry: Explanation }): JSX.Element {
  // The link that led here is gone, and the focus would go with it.
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => heading.current?.focus(), [ref]);
  // These have only a ref for a name, which makes a poor title.
  const isEvent = ["decision", "refusal", "security-notice"].includes(kind);
  const [title, line] = isEvent ? [summary, ref] : [name, summary];
  return (
    <>
      <h2 class="headline" ref={heading} tabIndex={-1}>
        <Words text={title} /> <span class="badge">{kind}</span>
      </h2>
      <p class={isEvent ? "quiet" : undefined}>
        <Words text={arrowed(line)} />
      </p>
      <dl class="details">
        {facts.map(({ label, text, ref }) => (
          <div>
            <dt class="quiet">
              <Words text={label} />
            </dt>
            <dd>{ref ? <Drill to={ref}>{<Words text={text} />}</Drill> : <Words text={text} />}</dd>
          </div>
        ))}
      </dl>
    </>
  );
}

const Subject = ({ subject, version }: { subject: string; version: string }): JSX.Element => (
  <>
    <p>
      <a href={hrefHere({})}>All policy</a>
    </p>
    <Loaded outcome={useAction("policy.explain", { subject }, {}, version)}>
      {(entry) => <Explained entry={entry} />}
    </Loaded>
  </>
);

const Whole = ({ version }: { version: string }): JSX.Element => (
  <Loaded outcome={useAction("policy.inspect", {}, {}, version)}>{(all) => <Overview all={all} />}</Loaded>
);

/** The whole server's, whichever worker is chosen. */
export function PolicyPage({ status, at }: PageProps): JSX.Element {
  const version = [versionOf(status), useTicks(LOOK_EVERY_MS)].join();
  return (
    <Scroller label="Policy">{at ? <Subject subject={at} version={version} /> : <Whole version={version} />}</Scroller>
  );
}
