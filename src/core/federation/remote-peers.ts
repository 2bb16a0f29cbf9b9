import { ok, type Result } from "../contracts/result.ts";
import { waitFor } from "../contracts/waiting.ts";
import { instant } from "../decisions/documents.ts";
import { digestOf } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import type { Joined, JoinRequest, Peers, SpeakRequest, Spoken } from "../rooms/peers.ts";
import { entriesFor } from "../rooms/roles.ts";
import { limitOf } from "../settings/settings.ts";
import { clip, oneLine } from "../text/characters.ts";
import { leastOf } from "../undertakings/budget.ts";
import { exchange, insisting, type Line, unreachable } from "./asking.ts";
import { boundAs, type Home } from "./home.ts";
import { BOUNDARY, HOLD_MS } from "./messages.ts";
import { refOf } from "./trust.ts";
import { readCharge } from "./usage.ts";

/** The least time between two questions about one turn, and how long a cancelled room waits to say so. */
const [POLL_MS, FAREWELL_MS] = [100, 2_000];

const beside = ({ peer }: Line): Result<never> =>
  refuse("contract/invalid", `The answer of ${peer.name} does not fit what was asked.`, {
    boundary: BOUNDARY,
    source: refOf(peer),
  });

async function join(line: Line, { name, entries, limits, expiresAt }: JoinRequest): Promise<Result<Joined>> {
  const terms = { entries: entries.map(boundAs), name, limits, "expires-at": instant(expiresAt) };
  const answered = await insisting(line, () => exchange(line, { op: "join", ...terms }));
  if (!answered.ok) return answered;
  if (answered.value.reply.is !== "agreed") return beside(line);
  const { declaration } = answered.value.theirs;
  const digest = digestOf(declaration, line.home.system);
  return ok({ declaration: digest, node: line.peer.key, limits: leastOf(declaration.limits) });
}

async function speak(line: Line, { room: _room, limits, ...cue }: SpeakRequest): Promise<Result<Spoken>> {
  const { system, repertoire } = line.home;
  const used = entriesFor(cue, repertoire);
  if (!used.ok) return used;
  const entries = used.value.map(({ binding }) => boundAs(binding));
  const until = system.uptime() + limitOf(limits.loopTimeoutMs) + HOLD_MS;

  while (system.uptime() < until) {
    const answered = await insisting(line, async () => {
      const compared = await exchange(line, { op: "compare", entries });
      if (!compared.ok) return compared;
      return exchange(line, { op: "speak", entries, cue: { ...cue, prompt: cue.prompt.toWellFormed() }, limits });
    });
    if (!answered.ok) return answered;
    const { reply } = answered.value;
    if (reply.is === "spoken") {
      const charge = readCharge(reply.charge, line.peer);
      return charge.ok ? ok({ content: reply.content, charge: charge.value }) : charge;
    }
    if (reply.is !== "working") return beside(line);
    await waitFor(undefined, POLL_MS, system, line.signal);
  }
  return unreachable(line, "its turn has outlasted loopTimeoutMs", false);
}

/** So that the peer stops paying for a turn that nobody wants. If it cannot be told, its own limits end the turn. */
async function sayStop(line: Line): Promise<void> {
  const giveUp = new AbortController();
  const cancelTimer = line.home.system.after(FAREWELL_MS, () => giveUp.abort());
  await exchange({ ...line, signal: giveUp.signal }, { op: "stop", entries: [] }).finally(cancelTimer);
}

/** The configured peers, as rooms use them. A room's id is unique only in its workspace, which `scope` tells apart. */
export function remotePeers(home: Home, scope: string): Peers {
  const prefix = home.system.digest(scope).slice(0, 24);
  const calling =
    <Request extends { room: string }, T>(work: (line: Line, request: Request) => Promise<Result<T>>) =>
    async (node: string, request: Request, cancelled?: AbortSignal): Promise<Result<T>> => {
      const peer = home.peers.find(({ name }) => name === node);
      if (peer?.url === undefined)
        return refuse("federation/peer-untrusted", `No peer with a URL is named ${oneLine(clip(node, 64))}.`, {
          boundary: BOUNDARY,
          recovery: "Add its `key` and `url` to the peers setting.",
        });
      const [ended, causes] = [new AbortController(), [home.closed, ...(cancelled ? [cancelled] : [])]];
      const end = (): void => ended.abort();
      for (const cause of causes) cause.aborted ? end() : cause.addEventListener("abort", end);
      const line = { home, peer: { ...peer, url: peer.url }, room: `${prefix}/${request.room}`, signal: ended.signal };
      try {
        const result = await work(line, request);
        if (cancelled?.aborted && !home.closed.aborted) await sayStop(line);
        return result;
      } finally {
        for (const cause of causes) cause.removeEventListener("abort", end);
      }
    };
  return { join: calling(join), speak: calling(speak) };
}
