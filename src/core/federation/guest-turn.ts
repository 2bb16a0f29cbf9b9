import * as v from "valibot";
import type { CapabilityPolicy } from "../authority/policy.ts";
import { ok, type Result } from "../contracts/result.ts";
import { digestOf } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import { transformed } from "../decisions/transforms.ts";
import type { System } from "../ports/system.ts";
import { type Cue, passageFor, type Spoken } from "../rooms/peers.ts";
import { entriesFor, type Repertoire } from "../rooms/roles.ts";
import { sizeOf } from "../settings/limits.ts";
import type { Settings } from "../settings/settings.ts";
import { leastOf } from "../undertakings/budget.ts";
import type { Undertaking } from "../undertakings/record.ts";
import { chargeOf, type Passage, Stage } from "../undertakings/stage.ts";
import type { Session } from "../workers/session.ts";
import type { Handle } from "../workspace/handle.ts";
import { boundAs } from "./home.ts";
import { type DeclaredLimits, intersected } from "./publication.ts";
import { type Comparison, type Peer, refOf } from "./trust.ts";

/** A peer that has passed, and one of its rooms. */
export interface Visit extends Comparison {
  peer: Peer;
  room: string;
}

/** What is kept of a room when this node joins it. */
export const Admission = v.object({ expiresAt: v.number() });

export const NO_TOOLS: CapabilityPolicy = { only: [] };

/** The requester's policy may word a prompt differently when it resumes. It is still the same turn. */
export const identityOf = (cue: Cue, system: System): string => digestOf({ ...cue, prompt: undefined }, system);

export const agreedLimits = ({ ours, theirs }: Comparison): DeclaredLimits =>
  intersected(ours.declaration.limits, theirs.declaration.limits);

/** A passage cannot be given these three limits. Where the agreed one is below this node's, what it counts is withheld. */
function withinAgreed(agreed: DeclaredLimits, settings: Settings): CapabilityPolicy {
  const isLower = (name: keyof DeclaredLimits): boolean => sizeOf(name, agreed[name]) < sizeOf(name, settings[name]);
  if (isLower("maxCommands")) return NO_TOOLS;
  return isLower("maxChildren") || isLower("maxDepth") ? { deny: [{ operation: "WORK" }, { operation: "FORK" }] } : {};
}

/** The instructions are this node's own, from exactly the entries that both nodes have agreed on. */
function passageOf(cue: Cue, { required, peer }: Visit, repertoire: Repertoire): Result<Passage> {
  const used = entriesFor(cue, repertoire);
  if (!used.ok) return used;
  const stray = used.value
    .map(({ binding }) => boundAs(binding))
    .find(({ digest }) => !required.some((entry) => entry.digest === digest));
  if (!stray) return passageFor(cue, repertoire);
  return refuse("federation/entry-mismatch", `The ${stray.domain} ${stray["entry/ref"]} is not one that was agreed.`, {
    ...{ boundary: "peer-entries", source: refOf(peer), axis: stray["entry/ref"] },
  });
}

/** Every other turn of the room counts, however it ended. One that was left unfinished ends here, and spends no more. */
async function chargeOthers(key: string, { passages }: Undertaking, stage: Stage, session: Session): Promise<void> {
  for (const name of new Set(passages.map(({ worker }) => worker))) {
    const worker = await session.worker(name);
    const others = worker.state.loops.filter(({ prompts }) => !prompts.some(({ id }) => id === key));
    if (others.some(({ ending }) => !ending)) await worker.cancel();
    for (const loop of others) stage.charge(chargeOf(loop));
  }
}

export interface GuestTurn {
  visit: Visit;
  cue: Cue;
  /** What the requester has left. It can only lower what this node allows. */
  limits: DeclaredLimits;
  repertoire: Repertoire;
  signal: AbortSignal;
}

/** One turn for a peer, on one budget with all the others of its room. The caller holds the lease. */
export async function takeGuestTurn(
  { visit, cue, limits, repertoire, signal }: GuestTurn,
  undertaking: Undertaking,
  handle: Handle,
  session: Session,
): Promise<Result<Spoken>> {
  const [agreed, guest] = [agreedLimits(visit), refOf(visit.peer)];
  const terms = { ...leastOf(undertaking.terms, agreed), capabilities: withinAgreed(agreed, handle.services.settings) };
  const follower = { options: { signal, pauseToAsk: true }, emit: () => {} };
  const stage = new Stage({ ...undertaking, terms }, handle, session, follower);
  const admitted = await stage.admit();
  if (!admitted.ok) return admitted;

  const digest = identityOf(cue, stage.system);
  const first = await stage.settle(`asked/${cue.key}`, () => ok(digest));
  if (first.ok && first.value !== digest)
    return refuse("federation/misdirected", `The key ${cue.key} belongs to another turn of the room.`, {
      boundary: "peer-turn",
      source: guest,
    });

  return stage.settle(`said/${cue.key}`, async (): Promise<Result<Spoken>> => {
    const arriving = { direction: "incoming", from: guest, to: cue.participant } as const;
    const prompt = await transformed(cue.prompt, arriving, stage.decide);
    const passage = prompt.ok ? passageOf({ ...cue, prompt: prompt.value }, visit, repertoire) : prompt;
    if (!passage.ok) return passage;
    await chargeOthers(cue.key, undertaking, stage, session);
    const product = await stage.pass({ ...passage.value, limits: leastOf(limits) });
    if (!product.ok) return product;
    const leaving = { direction: "outgoing", from: cue.participant, to: guest } as const;
    const content = await transformed(product.value.content, leaving, stage.decide);
    return content.ok ? ok({ content: content.value.toWellFormed(), charge: product.value.charge }) : content;
  });
}
