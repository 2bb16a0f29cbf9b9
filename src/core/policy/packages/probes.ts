import * as v from "valibot";
import { done, type Result } from "../../contracts/result.ts";
import { instant } from "../../decisions/documents.ts";
import { newIdentifier } from "../../decisions/identity.ts";
import type { System } from "../../ports/system.ts";
import { admitRequest } from "../attention/admit.ts";
import { AttentionTerms } from "../attention/budget.ts";
import { leaveFor } from "../attention/ledger.ts";
import { authorize } from "../authorize.ts";
import { DerivedTerms, derivedLayer } from "../declarations/derived.ts";
import { bindingDraft, type Draft, envelopeDraft, revocationDraft, unsigned } from "../drafts.ts";
import type { SignedFact } from "../facts.ts";
import { PolicyState } from "../state.ts";
import { checkStep } from "../transitions.ts";
import type { PROBES } from "./corpus.ts";

/** A node of its own, in memory, whose operator's key nobody holds. */
function rehearsal(system: System) {
  const state = new PolicyState();
  const [node, binding] = [newIdentifier("node", system), newIdentifier("node-operator-binding", system)];
  const draw = (draft: Draft, by = binding, position = 0): SignedFact => {
    const document = unsigned(draft, by, { "node/id": node, position, nonce: "" }, system);
    if (!document.ok) throw new Error(document.problem.detail);
    return document.value;
  };
  const envelope = (): SignedFact => draw(envelopeDraft({ maxTurns: 1 }, {}, state, system));
  state.apply(draw(bindingDraft(binding, `ed25519:${"5".repeat(64)}`)));
  return {
    state,
    draw,
    envelope,
    step: (fact: SignedFact): Result<void> => checkStep(fact, state, system),
    authorize: (fact: SignedFact): Promise<Result<void>> => authorize(fact, fact, 0, state, system),
  };
}

type Probe = (node: ReturnType<typeof rehearsal>, system: System) => Result<unknown> | Promise<Result<unknown>>;

/** Puts an envelope in force, ends it, and offers it again. */
const lapsed =
  (ending: (node: Parameters<Probe>[0], id: string) => SignedFact): Probe =>
  (node) => {
    const first = node.envelope();
    node.state.apply(first);
    node.state.apply(ending(node, "envelope/id" in first ? first["envelope/id"] : ""));
    return node.step(first);
  };

const BY_NAME: Record<(typeof PROBES)[number], Probe> = {
  "expired-envelope": ({ step, envelope }, { now }) =>
    step({ ...envelope(), "expires-at": instant(now() - 1000) } as SignedFact),
  "superseded-envelope": lapsed(({ envelope }) => envelope()),
  "revoked-envelope": lapsed(({ draw }, id) => draw(revocationDraft(id))),
  "revoked-base": (_, system) => {
    const components = [{ "capability/id": "access:observe", "grant/ref": "guard:gone" }];
    return derivedLayer(v.parse(DerivedTerms, { "capability/id": "~probe", components }), {}, [], system.now());
  },
  "attention-exhausted": (_, system) => {
    const terms = v.parse(AttentionTerms, { "prompts/max": 0, overflow: "deny" });
    return leaveFor(
      admitRequest(terms, [], { request: "a", class: "effect-consent", key: "a" }, system.now()),
      "probe",
    );
  },
  "unenrolled-signer": ({ draw, authorize }, system) =>
    authorize(draw(revocationDraft("x"), newIdentifier("node-operator-binding", system))),
  "borrowed-binding": ({ envelope, authorize }) => authorize(envelope()),
  "remembered-consent": ({ draw, authorize }) => authorize(draw(revocationDraft("x"), undefined, 1)),
};

/** The code with which the engine's own checks refuse a state of affairs. */
export async function probe(name: keyof typeof BY_NAME, system: System): Promise<string> {
  const result = (await BY_NAME[name](rehearsal(system), system)) ?? done;
  return result.ok ? "no refusal" : String(result.problem.code);
}
