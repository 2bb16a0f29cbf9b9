import type { Problem } from "../contracts/result.ts";
import {
  ACTIVATION,
  type Activation,
  AUTHORITY,
  BINDING,
  type Declaration,
  ENVELOPE_REVOCATION,
  type FactOf,
  INSTALLATION,
  identityOf,
  type PolicyFact,
  REVOCATION,
  SAFE_MODE,
  TRANSITION,
  TRIAL,
} from "./facts.ts";

/** Expiry and quarantine are not here: they follow from the time, and from what can be verified. */
export type Standing = "active" | "superseded" | "revoked" | "rolled-back";

export interface Declared {
  ref: string;
  name: string;
  document: Declaration;
  standing: Standing;
}

/** One activation of a package. Its `ref` is its transition's. */
export interface Generation {
  ref: string;
  number: number;
  name: string;
  document: Activation;
  standing: Standing;
}

/** How far a change from one activation to another has got. */
export type TransitionState = "planned" | "committed" | "finalized" | "failed";

/** The fold over the policy stream. It takes only facts that have been checked. */
export class PolicyState {
  node: string | undefined;
  /** The keys of current operators, by binding. */
  readonly operators = new Map<string, string>();
  /** Keys, besides operators', whose packages may be installed and activated. */
  readonly authors = new Set<string>();
  /** By ref, oldest first. */
  readonly declarations = new Map<string, Declared>();
  /** By digest, the latest installed last. */
  readonly packages = new Map<string, FactOf<typeof INSTALLATION>>();
  readonly generations: Generation[] = [];
  readonly transitions = new Map<string, TransitionState>();
  /** Why each record that does not verify fails, by position. */
  readonly damage = new Map<number, Problem>();
  safeMode: FactOf<typeof SAFE_MODE> | undefined;
  /** How many signed facts it has taken. */
  signed = 0;

  bindingOf(key: string): string | undefined {
    return [...this.operators].find(([, enrolled]) => enrolled === key)?.[0];
  }

  trusts(key: string): boolean {
    return this.authors.has(key) || this.bindingOf(key) !== undefined;
  }

  /** The latest revision under a name, whatever has become of it. */
  latest(name: string): Declared | undefined {
    return [...this.declarations.values()].findLast((declared) => declared.name === name);
  }

  /** A package's durable activation. */
  current(name: string): Generation | undefined {
    return this.generations.findLast(
      (one) => one.name === name && one.standing === "active" && one.document.schema === ACTIVATION,
    );
  }

  /** Whatever has a standing, by its ref. */
  subject(ref: string): Declared | Generation | undefined {
    return this.declarations.get(ref) ?? this.generations.find((generation) => generation.ref === ref);
  }

  apply(fact: PolicyFact): void {
    if ("signature" in fact) this.signed++;
    switch (fact.schema) {
      case BINDING:
        this.node = fact.challenge["node/id"];
        this.operators.set(fact["binding/id"], fact.key);
        break;
      case AUTHORITY:
        this.authors.add(fact.key);
        break;
      case INSTALLATION:
        this.packages.delete(fact["package/digest"]);
        this.packages.set(fact["package/digest"], fact);
        break;
      case TRANSITION:
        this.transitions.set(fact["transition/id"], fact.state);
        break;
      case ACTIVATION:
      case TRIAL:
        this.#activate(fact);
        break;
      case ENVELOPE_REVOCATION:
      case REVOCATION:
        this.#revoke(fact["subject/ref"]);
        break;
      case SAFE_MODE:
        this.safeMode = fact.action === "enter" ? fact : undefined;
        if (fact.action === "reset") this.#reset(fact.damage);
        break;
      default: {
        const identity = identityOf(fact);
        end(this.latest(identity.name), "superseded");
        this.declarations.set(identity.ref, { ...identity, document: fact, standing: "active" });
      }
    }
  }

  #activate(document: Activation): void {
    const { "transition/id": ref, "package/name": name } = document;
    if (document.schema === ACTIVATION) {
      end(this.current(name), document.rollback ? "rolled-back" : "superseded");
      this.transitions.set(ref, "committed");
    }
    this.generations.push({ ref, number: this.generations.length + 1, name, document, standing: "active" });
  }

  #revoke(ref: string): void {
    end(this.subject(ref), "revoked");
    this.packages.delete(ref);
    this.authors.delete(ref);
    this.operators.delete(this.bindingOf(ref) ?? ref);
  }

  #reset(known: readonly number[]): void {
    for (const subject of [...this.declarations.values(), ...this.generations]) end(subject, "revoked");
    for (const position of known) this.damage.delete(position);
  }
}

function end(subject: { standing: Standing } | undefined, how: Standing): void {
  if (subject?.standing === "active") subject.standing = how;
}
