import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Subject } from "../../../../core/rooms/play.ts";
import type { Award, Floor, RoomDetails, RoomEntry, Ruling } from "../../../../core/rooms/record.ts";
import type { Account } from "../api/shapes.ts";
import { dollars, lineOf, share } from "../format.ts";
import { Answer } from "../parts/answer.tsx";
import { Name, Words } from "../parts/text.tsx";
import { Card, decider } from "./parts.tsx";

type Of<Kind> = Extract<RoomEntry, { is: Kind }>;

const all = <Kind extends RoomEntry["is"]>({ entries }: Account, kind: Kind): Of<Kind>[] =>
  entries.map(({ value }) => value as RoomEntry).filter((entry): entry is Of<Kind> => entry.is === kind);

const ruledBy = (ruling: Ruling): string =>
  `by ${decider(ruling.source)}${ruling.source === "operator" ? ` (${ruling.producers.map(({ ref }) => ref).join(", ")})` : ""}`;

function Participants({ account }: { account: Account }): JSX.Element {
  const [[opened], [award], joined] = [all(account, "opened"), all(account, "award"), all(account, "joined")];
  const { room } = account.subject as Subject;
  return (
    <>
      <h2>Participants</h2>
      <dl class="details">
        {room.participants.map(({ "participant/id": id, role, overlays, mode, model, node }) => {
          const isLeftOut = opened && !opened.seats.some(({ participant }) => participant === id);
          const isOutbid = award && role === room["bids/role"] && id !== award.winner;
          const place = node && `on ${node}${joined.some(({ peer }) => peer === node) ? "" : ", which has not joined"}`;
          const kind = mode === "loop" ? "a loop" : "single calls";
          return (
            <div key={id}>
              <dt class="participant">
                <Name text={id} />
              </dt>
              <dd>
                <Name text={lineOf([role, ...overlays].join(" + "), kind, model, place)} />
                {(isLeftOut || isOutbid) && <span class="badge">{isLeftOut ? "not admitted" : "outbid"}</span>}
              </dd>
            </div>
          );
        })}
      </dl>
      {opened && (
        <p class="quiet">
          <Name text={`Admitted ${ruledBy(opened.ruling)}.`} />
        </p>
      )}
    </>
  );
}

const awarded = ({ winner, ruling, tie }: Award): string =>
  `${winner} has the task, ${ruledBy(ruling)}.${tie ? ` A tie among ${tie.among.join(", ")} was settled ${ruledBy(tie.ruling)}.` : ""}`;

function Bids({ account }: { account: Account }): JSX.Element | null {
  const [bids, [award]] = [all(account, "bid"), all(account, "award")];
  const asked = account.passages.flatMap(({ key }) => /^bid\/(.+)/.exec(key)?.[1] ?? []);
  const bidders = [...new Set([...bids.map(({ speaker }) => speaker), ...asked])];
  if (bidders.length === 0) return null;
  return (
    <>
      <h2>Bids</h2>
      <ol class="cards">
        {bidders.map((bidder) => {
          const bid = bids.find(({ speaker }) => speaker === bidder);
          return (
            <Card
              key={bidder}
              account={account}
              title={bidder}
              note={bid && `bids ${dollars(bid.price)}, ${share(bid.confidence, 1)} sure`}
              honour={award?.winner === bidder && "Won"}
              isSettled={bid !== undefined}
              passage={account.passages.find(({ key }) => key === `bid/${bidder}`)}
            />
          );
        })}
      </ol>
      {award && (
        <p class="quiet">
          <Name text={awarded(award)} />
        </p>
      )}
    </>
  );
}

/** Whoever was given the floor, and what they have said with it. */
function Spoken({ account, floor, turn }: { account: Account; floor: Floor; turn?: Of<"turn"> }): JSX.Element {
  const [speaker] = floor.order;
  const said = useMemo(() => turn && <Answer text={turn.said} />, [turn]);
  if (!speaker)
    return (
      <li class="card unvisited quiet">
        <Name text={`Round ${floor.round} was ended ${ruledBy(floor.ruling)}.`} />
      </li>
    );
  const isAnswer = (account.ending?.details as RoomDetails | undefined)?.accepted.turn === floor.turn;
  return (
    <Card
      account={account}
      title={`${floor.turn}. ${speaker}`}
      note={lineOf(`round ${floor.round}`, turn?.node && `on ${turn.node}`, turn?.model)}
      honour={isAnswer ? "Accepted" : undefined}
      isSettled={turn !== undefined}
      passage={account.passages.find(({ key }) => key === `turn/${floor.turn}`)}
    >
      <p class="quiet">
        <Name text={`${turn || account.ending ? "Given" : "Has"} the floor, ${ruledBy(floor.ruling)}`} />
        {turn?.accepts !== undefined && <strong> · Accepts turn {turn.accepts}</strong>}
      </p>
      {said}
    </Card>
  );
}

export function Room({ account }: { account: Account }): JSX.Element {
  const [{ subject, ending }, floors] = [account, all(account, "floor")];
  const turns = new Map(all(account, "turn").map((turn) => [turn.turn, turn]));
  const accepted = (ending?.details as RoomDetails | undefined)?.accepted;
  return (
    <>
      <div class="prompt">
        <Words text={(subject as Subject).question} />
      </div>
      {accepted && (
        <section class="card honoured" aria-label="Answer">
          <header>
            <h3>Answer</h3>
            <span class="quiet">
              <Name text={`turn ${accepted.turn} of ${accepted.speaker}, accepted by ${accepted.by}`} />
            </span>
          </header>
          <Answer text={ending?.content ?? ""} />
        </section>
      )}
      <Participants account={account} />
      <Bids account={account} />
      {floors.length > 0 && (
        <>
          <h2>Turns</h2>
          <ol class="cards">
            {floors.map((floor) => (
              <Spoken
                key={`${floor.round}/${floor.turn}`}
                account={account}
                floor={floor}
                turn={turns.get(floor.turn)}
              />
            ))}
          </ol>
        </>
      )}
    </>
  );
}
