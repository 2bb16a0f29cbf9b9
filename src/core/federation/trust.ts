import { done, type Result } from "../contracts/result.ts";
import { refuse } from "../decisions/refusals.ts";
import type { System } from "../ports/system.ts";
import type { Settings } from "../settings/settings.ts";
import { STOCK_BOUNDARY } from "./baseline.ts";
import { type EntryBinding, type Publication, verifyPublication } from "./publication.ts";

/** A row of the `peers` setting. */
export type Peer = Settings["peers"][string] & { name: string };

/** How refusals, views and policy name a peer. */
export const refOf = ({ name }: Pick<Peer, "name">): string => `peer:${name}`;

/** The flag is only the node's word, so the digest is compared too. */
export const isModified = ({ posture }: Publication): boolean =>
  posture["baseline/modified"] || posture["boundary-profile/digest"] !== STOCK_BOUNDARY;

const nameOf = (entry: EntryBinding): string => `${entry.domain} ${entry["entry/ref"]}`;

const identityOf = (entry: EntryBinding): string =>
  [nameOf(entry), entry.revision, entry["implementation/ref"], entry.digest].join(" ");

/** The two publications that a room would run under, and the entries that it needs. */
export interface Comparison {
  ours: Publication;
  theirs: Publication;
  required: readonly EntryBinding[];
}

function checkBaseline(theirs: Publication, peer: Peer): Result<void> {
  if (peer.acceptModified || !isModified(theirs)) return done;
  return refuse("federation/baseline-modified", `The safety limits of ${peer.name} are not the stock ones.`, {
    ...{ boundary: "peer-posture", source: refOf(peer), axis: "baseline/modified" },
    recovery: `Restore them on that node, or set peers.${peer.name}.acceptModified on the one that refuses it.`,
  });
}

/** An entry that the room does not need is only evidence, so it does not matter if that one is revoked. */
function checkRevoked({ theirs: { posture }, required }: Comparison, peer: Peer): Result<void> {
  const used = [
    ...[posture["implementation/profile"], posture["build/digest"]],
    ...required.flatMap((entry) => [entry["implementation/ref"], entry.digest]),
  ];
  const revoked = used.find((ref) => peer.revoked.includes(ref));
  if (revoked === undefined) return done;
  const deciding = { boundary: "peer-posture", source: refOf(peer), axis: revoked };
  return refuse("federation/revoked", `${revoked} is revoked for work with ${peer.name}.`, deciding);
}

/** All or nothing. An entry of the same name, or one that does the same, is no substitute. */
function checkEntries({ ours, theirs, required }: Comparison, peer: Peer): Result<void> {
  for (const { posture, declaration } of [theirs, ours]) {
    const declared = new Set(declaration["semantic-entries"].map(identityOf));
    const missing = required.find((entry) => !declared.has(identityOf(entry)));
    if (!missing) continue;
    const node = posture === theirs.posture ? peer.name : "this node";
    return refuse(
      "federation/entry-mismatch",
      `The room needs ${nameOf(missing)}, and ${node} lacks that very entry.`,
      {
        ...{ boundary: "peer-entries", source: refOf(peer), axis: missing["entry/ref"] },
        recovery: "Activate the same package on both nodes. A trial does not count.",
      },
    );
  }
  return done;
}

/** The one check of a peer, whichever of the two is asking. */
export async function evaluate(comparison: Comparison, peer: Peer, system: System): Promise<Result<void>> {
  const checks = [
    await verifyPublication(comparison.theirs, peer.key, system),
    checkBaseline(comparison.theirs, peer),
    checkRevoked(comparison, peer),
    checkEntries(comparison, peer),
  ];
  return checks.find((check) => !check.ok) ?? done;
}
