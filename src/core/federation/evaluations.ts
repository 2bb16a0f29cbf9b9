import * as v from "valibot";
import { isKind, type Result, unwrap } from "../contracts/result.ts";
import { serial } from "../contracts/waiting.ts";
import { instant } from "../decisions/documents.ts";
import { canonical, digestOf } from "../decisions/identity.ts";
import { FactStream } from "../journal/stream.ts";
import type { SectionRow } from "../policy/inspection/entries.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import { plural } from "../text/characters.ts";
import { FEDERATED } from "./baseline.ts";
import { DeclaredLimits, intersected } from "./publication.ts";
import { type Comparison, isModified, type Peer, refOf } from "./trust.ts";

const EVALUATION = "node-extension-posture-evaluation.v1";

/** Names, digests and numbers. It holds no prompt, answer or signature. */
const Finding = v.object({
  /** The code that the peer was refused with. */
  refusal: v.optional(v.string()),
  axis: v.optional(v.string()),
  "implementation/profile": v.string(),
  "build/digest": v.string(),
  "boundary-profile/digest": v.string(),
  "baseline/modified": v.boolean(),
  "required-entries": v.number(),
  "required-entries/digest": v.string(),
  limits: v.object({ local: DeclaredLimits, peer: DeclaredLimits }),
});
type Finding = v.InferOutput<typeof Finding>;

const Evaluation = v.object({ schema: v.literal(EVALUATION), at: v.number(), finding: Finding });
type Evaluation = v.InferOutput<typeof Evaluation>;

function findingOf(comparison: Comparison, verdict: Result<void>, system: System): Finding {
  const { ours, theirs, required } = comparison;
  return v.parse(Finding, {
    ...theirs.posture,
    ...(!verdict.ok && { refusal: verdict.problem.code, axis: verdict.problem.axis }),
    "baseline/modified": isModified(theirs),
    "required-entries": required.length,
    "required-entries/digest": digestOf(required, system),
    limits: { local: ours.declaration.limits, peer: theirs.declaration.limits },
  });
}

function rowOf(peer: Peer, last: Evaluation | undefined): SectionRow {
  const named = { ref: refOf(peer), name: peer.name };
  const trust = { key: peer.key, "accepts-modified": peer.acceptModified, "has-tools": Boolean(peer.capabilities) };
  if (!last) return { ...named, summary: "trusted, and not yet evaluated", terms: trust };

  const { limits, refusal, axis, ...claims } = last.finding;
  const agreed = intersected(limits.local, limits.peer);
  const compared = FEDERATED.filter((name) => name in agreed).map((name) => {
    const [local = "none", theirs = "none"] = [limits.local[name], limits.peer[name]];
    return { name, isNarrowed: local !== agreed[name], words: `${agreed[name]} (local ${local}, peer ${theirs})` };
  });
  const summary = [
    refusal ? `refused as ${refusal}${axis ? ` (${axis})` : ""}` : "admitted",
    `${claims["baseline/modified"] ? "modified" : "stock"} baseline`,
    `${plural(claims["required-entries"], "binding")} required`,
    ...compared.filter(({ isNarrowed }) => isNarrowed).map(({ name, words }) => `${name} ${words}`),
  ];
  const terms = {
    ...{ ...trust, outcome: refusal ?? "admitted", since: instant(last.at), ...claims },
    // Nothing here checks evidence, so a stronger claim counts for no more.
    "attestation/strength": "self-declared",
    ...Object.fromEntries(compared.map(({ name, words }) => [name, words])),
  };
  return { ...named, summary: summary.join(", "), terms };
}

/** What this node last made of each peer. A finding is stored when it differs from the one before. */
export class Evaluations {
  readonly #storage: Storage;
  readonly #system: System;
  readonly #known = new Map<string, { stream: FactStream<Evaluation>; last?: Evaluation }>();
  readonly #inTurn = serial();

  constructor(storage: Storage, system: System) {
    this.#storage = storage;
    this.#system = system;
  }

  async #read({ key }: Peer): Promise<{ stream: FactStream<Evaluation>; last?: Evaluation }> {
    const keep = (fact: Evaluation): void => {
      known.last = fact;
    };
    const known: { stream: FactStream<Evaluation>; last?: Evaluation } = this.#known.get(key) ?? {
      stream: new FactStream(`federation/peers/${key}`, Evaluation, keep),
    };
    this.#known.set(key, known);
    await known.stream.catchUp(this.#storage);
    return known;
  }

  note(peer: Peer, comparison: Comparison, verdict: Result<void>): Promise<void> {
    const finding = findingOf(comparison, verdict, this.#system);
    return this.#inTurn(async () => {
      const { stream, last } = await this.#read(peer);
      if (last && canonical(last.finding) === canonical(finding)) return;
      const record = JSON.stringify([{ schema: EVALUATION, at: this.#system.now(), finding }]);
      const appends = [{ stream: stream.name, position: stream.position, record }];
      const stored = await this.#storage.append({ id: this.#system.randomId(12), appends });
      // Another instance has just stored one that is as recent.
      if (stored.ok || !isKind(stored.problem, "position-moved")) unwrap(stored);
    });
  }

  rows(peers: readonly Peer[]): Promise<SectionRow[]> {
    return Promise.all(peers.map(async (peer) => rowOf(peer, (await this.#read(peer)).last)));
  }
}
