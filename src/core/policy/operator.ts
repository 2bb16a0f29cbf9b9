import type * as v from "valibot";
import { ok, type Result } from "../contracts/result.ts";
import { instant } from "../decisions/documents.ts";
import { newIdentifier } from "../decisions/identity.ts";
import { refuse } from "../decisions/refusals.ts";
import { activationOf, mark, optionsOf, planFor, settleTransitions } from "./activation.ts";
import { admitFact, audited } from "./admission.ts";
import type { AttentionTerms } from "./attention/budget.ts";
import { notAnOperator } from "./authorize.ts";
import { DERIVED, type DerivedTerms } from "./declarations/derived.ts";
import type { EnvelopeLimits } from "./declarations/envelope.ts";
import { GUARD, type GuardTerms } from "./declarations/guards.ts";
import { type DomainName, type Narrowing, REGISTRY, selectionName } from "./declarations/registry.ts";
import { expiryOf } from "./declarations/revision.ts";
import {
  bindingDraft,
  type Draft,
  type EnvelopeOptions,
  envelopeDraft,
  nextRevision,
  revocationDraft,
  type Term,
  termOf,
  unsigned,
} from "./drafts.ts";
import { ACTIVATION, ATTENTION, AUTHORITY, BINDING, SAFE_MODE, TRIAL } from "./facts.ts";
import type { PolicyNode } from "./node.ts";
import type { ActivationPlan } from "./packages/plan.ts";
import { type Signer, signedText } from "./signed.ts";

const TRIAL_MS = 15 * 60_000;

/** An activation that has been committed. */
export interface Activated {
  ref: string;
  generation: number;
}

/** What only a live operator can do. Each call signs a fresh challenge, and throws a refusal or holds on every instance. */
export class Operator {
  readonly #node: PolicyNode;
  readonly #signer: Signer;

  /** @internal */
  constructor(node: PolicyNode, signer: Signer) {
    this.#node = node;
    this.#signer = signer;
  }

  async #signed(draft: Draft): Promise<Result<object>> {
    const { state, position, ports } = this.#node;
    const founds = state.operators.size === 0 && draft.schema === BINDING;
    const binding = founds ? String(draft["binding/id"]) : state.bindingOf(this.#signer.key);
    if (binding === undefined) return notAnOperator(state);
    const challenge = {
      "node/id": state.node ?? newIdentifier("node", ports.system),
      position,
      nonce: ports.system.randomId(16),
    };
    const document = unsigned(draft, binding, challenge, ports.system);
    if (!document.ok) return document;
    return ok({
      ...document.value,
      signature: { alg: "ed25519", value: await this.#signer.sign(signedText(document.value)) },
    });
  }

  #offer(draft: () => Draft): Promise<Result<void>> {
    return admitFact(this.#node, () => this.#signed(draft()));
  }

  async #sign(draft: () => Draft): Promise<void> {
    return audited(await this.#offer(draft), this.#node);
  }

  /** Gives the ref of the revision. */
  async #declare(idKey: string, draft: () => Draft): Promise<string> {
    let ref = "";
    await this.#sign(() => {
      const made = draft();
      ref = String(made[idKey]);
      return made;
    });
    return ref;
  }

  #id(prefix: string): string {
    return newIdentifier(prefix, this.#node.ports.system);
  }

  /** Makes a key an operator's: by default this signer's own, which only the first operator can do. */
  enrol(key = this.#signer.key): Promise<string> {
    return this.#declare("binding/id", () => bindingDraft(this.#id("node-operator-binding"), key));
  }

  /** Lets packages that this key has signed be installed and activated. */
  trust(key: string): Promise<void> {
    return this.#sign(() => ({ schema: AUTHORITY, key }));
  }

  /** Binds limits, in place of any earlier envelope of the same name. No setting or run option can then exceed them. */
  envelope(limits: EnvelopeLimits, options: EnvelopeOptions = {}): Promise<string> {
    const { state, ports } = this.#node;
    return this.#declare("envelope/id", () => envelopeDraft(limits, options, state, ports.system));
  }

  /** Sets a guard at one of the five anchors, in place of any of the same name. */
  guard(terms: GuardTerms, term: Term = {}): Promise<string> {
    const revision = (): object => nextRevision(`guard:${terms["guard/name"]}`, term, this.#node.state);
    return this.#declare("guard/id", () => ({
      ...terms,
      schema: GUARD,
      "guard/id": this.#id("operator-guard-hook"),
      ...revision(),
    }));
  }

  /** Names a set of capabilities that a run can be held to with `grant`. */
  derive(terms: v.InferInput<typeof DerivedTerms>, term: Term = {}): Promise<string> {
    const revision = (): object => nextRevision(terms["capability/id"], term, this.#node.state);
    return this.#declare("declaration/id", () => ({
      ...terms,
      schema: DERIVED,
      "declaration/id": this.#id("capability-derived"),
      ...revision(),
    }));
  }

  /** Says when and how often a person may be asked, in place of any earlier budget. */
  attention(terms: v.InferInput<typeof AttentionTerms>, term: Term = {}): Promise<string> {
    const revision = (): object => nextRevision("attention", term, this.#node.state);
    return this.#declare("budget/id", () => ({
      ...terms,
      schema: ATTENTION,
      "budget/id": this.#id("operator-attention-budget"),
      ...revision(),
    }));
  }

  /** Says which entries of a registry may be used, in place of any earlier word on that domain. */
  registry(domain: DomainName, narrowing: Narrowing, term: Term = {}): Promise<string> {
    return this.#declare("selection/id", () => ({
      ...narrowing,
      schema: REGISTRY,
      domain,
      "selection/id": this.#id("operator-registry-selection"),
      ...nextRevision(selectionName(domain), term, this.#node.state),
    }));
  }

  #activated(ref: string): Activated {
    return { ref, generation: this.#node.state.generations.find((one) => one.ref === ref)?.number ?? 0 };
  }

  async #activate(plan: ActivationPlan, rest: object): Promise<Activated> {
    const node = this.#node;
    await node.catchUp();
    if (!node.state.bindingOf(this.#signer.key)) await audited(notAnOperator(node.state), node);
    await settleTransitions(node);
    const activation = await audited(await activationOf(plan, node), node);
    const id = activation["transition/id"];
    await audited(await mark(id, "planned", node), node);
    const committed = await this.#offer(() => ({ schema: ACTIVATION, ...activation, ...rest }));
    await mark(id, committed.ok ? "finalized" : "failed", node);
    await audited(committed, node);
    return this.#activated(id);
  }

  /** Puts a planned package in force, in place of any of the same name. A crash leaves the old generation or the new. */
  activate(plan: ActivationPlan, term: Term = {}): Promise<Activated> {
    return this.#activate(plan, termOf(term));
  }

  /** Puts it in force in this engine alone, for research and experimental workspaces, until it expires or the engine closes. */
  async try(
    plan: ActivationPlan,
    { forMs = TRIAL_MS, reason }: { forMs?: number; reason?: string } = {},
  ): Promise<Activated> {
    const node = this.#node;
    await node.catchUp();
    const activation = await audited(await activationOf(plan, node), node);
    const wider = plan.limits.find(({ change }) => change === "wider");
    if (wider) {
      const deciding = { boundary: "package-activation", axis: wider.name };
      await audited(refuse("activation/session-not-eligible", `A trial cannot raise ${wider.name}.`, deciding), node);
    }
    await this.#sign(() => {
      const now = node.ports.system.now();
      return {
        schema: TRIAL,
        ...activation,
        "session/id": node.session,
        "issued-at": instant(now),
        ...termOf({ expiresAt: now + forMs, reason }),
      };
    });
    return this.#activated(activation["transition/id"]);
  }

  /** Activates the package that the present one replaced, on its old terms, as a new generation. */
  async rollback(name: string, term: Term = {}): Promise<Activated> {
    const node = this.#node;
    await node.catchUp();
    const current = node.state.current(name);
    const before = node.state.generations.findLast(
      (one) =>
        one.name === name &&
        one.standing === "superseded" &&
        one.document["package/digest"] !== current?.document["package/digest"],
    );
    const nothing = refuse("activation/state-conflict", "That package is not active, or replaced nothing.", {
      boundary: "package-activation",
      recovery: "To end an activation, revoke it.",
    });
    const plan =
      current && before ? await planFor(before.document["package/digest"], optionsOf(before.document), node) : nothing;
    return this.#activate(await audited(plan, node), { rollback: true, ...termOf(term) });
  }

  /**
   * Ends, for good, whatever has this ref or name: a package's activation, `envelope:default`, `guard:<name>`, `~set`,
   * `attention`, `registry:<domain>`, or an operator's or author's key. A package's digest uninstalls it.
   */
  async revoke(subject: string, reason?: string): Promise<void> {
    const { state, ports } = this.#node;
    await this.#node.catchUp();
    // Trials on other engines are among them.
    const live = state.generations.filter(
      ({ name, standing, document }) =>
        name === subject &&
        standing === "active" &&
        (document.schema !== TRIAL || expiryOf(document) > ports.system.now()),
    );
    const ended = state.latest(subject) ?? state.generations.findLast(({ name }) => name === subject);
    for (const { ref } of live.length > 0 ? live : [ended ?? { ref: subject }])
      await this.#sign(() => revocationDraft(ref, reason));
  }

  /**
   * `enter` stops every producer from being asked, and sets aside records that do not verify; limits and guards stay.
   * `reset` revokes all policy. Neither runs any of it, so they work whatever state it is in.
   */
  async safeMode(action: "enter" | "exit" | "reset", reason?: string): Promise<void> {
    const { state } = this.#node;
    await this.#node.catchUp();
    // The record that enrolled the operator may be the one that is damaged.
    if (state.operators.size === 0 && state.damage.size > 0) await this.enrol();
    await this.#sign(() => ({ schema: SAFE_MODE, action, damage: [...state.damage.keys()], reason }));
  }
}
