import { ok, type Result } from "../contracts/result.ts";
import { canonical } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import { TRIAL } from "../policy/facts.ts";
import { limitsUnder } from "../policy/in-force.ts";
import type { PolicyNode } from "../policy/node.ts";
import type { Signer } from "../policy/signed.ts";
import type { FederationPort } from "../ports/federation.ts";
import type { Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import type { Binding } from "../registries/entry.ts";
import { type Repertoire, repertoireOf } from "../rooms/roles.ts";
import type { Settings } from "../settings/settings.ts";
import { EXCHANGE_LIMITS } from "./baseline.ts";
import { Evaluations } from "./evaluations.ts";
import { type EntryBinding, intersected, type Projection, type Publication, publish } from "./publication.ts";
import { type Comparison, evaluate, type Peer } from "./trust.ts";

export interface HomePorts {
  port: FederationPort | undefined;
  policy: PolicyNode;
  storage: Storage;
  /** Aborts when the engine closes. */
  closed: AbortSignal;
}

/** This node as it presents itself just now. */
export interface Self {
  signer: Signer;
  publication: Publication;
  port: FederationPort;
}

/** Where an entry came from, and in which generation, differs from node to node and is not compared. */
export const boundAs = ({ domain, ref, revision, implementation, digest }: Binding): EntryBinding => ({
  ...{ domain, "entry/ref": ref, revision },
  ...{ "implementation/ref": implementation, digest },
});

const unusable = (detail: string, recovery: string): Result<never> =>
  refuse("federation/key-unusable", detail, { boundary: "node-identity", recovery });

/** This node: who it is, what it publishes and whom it trusts. */
export class Home {
  readonly settings: Settings;
  readonly system: System;
  readonly closed: AbortSignal;
  readonly peers: readonly Peer[];
  readonly repertoire: Repertoire;
  readonly evaluations: Evaluations;
  readonly #ports: HomePorts;
  #signer: Signer | undefined;
  #build: Projection["build"] | undefined;
  #published: { of: string; at: number; publication: Publication } | undefined;

  constructor(ports: HomePorts) {
    const { settings, system } = ports.policy.ports;
    this.settings = settings;
    this.system = system;
    this.closed = ports.closed;
    this.peers = Object.entries(settings.peers).map(([name, peer]) => ({ ...peer, name }));
    this.repertoire = repertoireOf(ports.policy, settings);
    this.evaluations = new Evaluations(ports.storage, system);
    this.#ports = ports;
  }

  /** A trial is one process's experiment, so peers are told what holds without it. */
  #lasting(): Omit<Projection, "build"> {
    const { force: all, ports } = this.#ports.policy;
    const activations = all.activations.filter(({ generation }) => generation.document.schema !== TRIAL);
    const force = { ...all, activations };
    const { role, overlay } = repertoireOf({ force, ports } as PolicyNode, this.settings);
    return {
      settings: limitsUnder(force, { settings: this.settings, purpose: "room-turn" }).settings,
      entries: [...role.entries(), ...overlay.entries()].map(({ binding }) => boundAs(binding)),
    };
  }

  /** Under the latest policy. It is signed again when that changes it, or half of its time has passed. */
  async self(): Promise<Result<Self>> {
    const { port, policy } = this.#ports;
    this.#signer ??= await port?.signer();
    const signer = this.#signer;
    if (!port || !signer) return unusable("This engine has no node key.", "Give `createEngine` a `nodeKey`.");
    this.#build ??= await port.build();
    await policy.catchUp();
    if (policy.force.refusal) return { ok: false, problem: policy.force.refusal };
    // A server signs unattended, so whoever reached its key could otherwise sign policy.
    if (policy.state.bindingOf(signer.key))
      return unusable("The node's key is an operator's too.", "Give the node a key of its own.");

    const [{ settings, entries }, at] = [this.#lasting(), this.system.now()];
    const of = canonical([intersected(settings), entries]);
    const age = at - (this.#published?.at ?? 0);
    if (this.#published?.of !== of || age < 0 || age > EXCHANGE_LIMITS.validityMs / 2) {
      const publication = await publish({ settings, entries, build: this.#build }, signer, this.system);
      this.#published = { of, at, publication };
    }
    return ok({ signer, port, publication: this.#published.publication });
  }

  /** Evaluates a peer, and keeps the finding for the operator. */
  async judge(peer: Peer, comparison: Comparison): Promise<Result<void>> {
    const verdict = await evaluate(comparison, peer, this.system);
    await this.evaluations.note(peer, comparison, verdict);
    return verdict;
  }
}
