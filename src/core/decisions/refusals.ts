import { type Failure, fail, type Problem } from "../contracts/result.ts";

/** Every way that policy says no: its status, and what it means. */
export const REFUSALS = {
  "contract/unknown-schema": [400, "A document or a decision is of a kind or version that this engine does not know"],
  "contract/invalid": [400, "A document has an unknown field, lacks one, or holds a wrong value"],
  "contract/too-large": [413, "A document, a package or an offer is past a fixed limit"],
  "identifier/invalid": [400, "An identifier has the wrong form, or names nothing"],
  "hook/unknown": [400, "There is no such hook"],
  "hook/version-mismatch": [400, "It was written for another version of the hook"],
  "offer/digest-mismatch": [403, "The answer is to another offer"],
  "offer/invocation-mismatch": [403, "The answer is to another invocation"],
  "decision/not-contained": [403, "A producer chose something that was not on offer"],
  "decision/ambiguous": [409, "Two producers chose differently"],
  "decision/unknown-outcome": [403, "A producer gave an outcome that the hook does not have"],
  "decision/denied": [403, "An admitted decision said no, or not now"],
  "producer/budget-unavailable": [503, "The producers that must run do not all fit one hook's time"],
  "producer/required-failed": [503, "A required producer could not be started"],
  "producer/output-malformed": [502, "A producer's answer could not be read"],
  "producer/timeout": [504, "A producer ran out of time or fuel"],
  "producer/crash": [502, "A producer threw, trapped or exited"],
  "package/signing-authority-untrusted": [403, "The package's author is not a trust root"],
  "package/digest-mismatch": [422, "The package's bytes are not those that were signed"],
  "package/conformance-failed": [422, "A fixture or a refusal case did not come out as it should"],
  "package/incompatible": [422, "The package needs something that this engine lacks"],
  "package/loose-import-disabled": [403, "Loose files may not be imported here"],
  "activation/plan-stale": [409, "Policy has changed since the plan was made"],
  "activation/operator-binding-missing": [403, "The key is not that of a current operator"],
  "activation/signature-invalid": [403, "The signature does not fit the document"],
  "activation/challenge-stale": [409, "The signed challenge is used, old, or another node's"],
  "activation/state-conflict": [409, "That step cannot follow from the present state"],
  "activation/session-not-eligible": [403, "A trial cannot do that"],
  "guard/anchor-unknown": [400, "There is no such anchor"],
  "guard/cap-exceeded": [409, "The anchor would have too many guards"],
  "guard/semantic-unsupported": [400, "The anchor does not take that kind of guard"],
  "guard/denied": [403, "A guard or a derived set does not allow it"],
  "limit/exceeded": [429, "It would pass a limit that policy has set"],
  "limit/out-of-range": [400, "An envelope's value is outside the safe range"],
  "attention/deferred": [202, "The operator may not be asked until later"],
  "attention/denied": [403, "The operator may not be asked, so the answer is no"],
  "registry/empty": [403, "No entry of the registry is installed, enabled and allowed by the request"],
  "registry/entry-unknown": [404, "No entry with that ref is installed"],
  "registry/entry-disabled": [403, "The operator or the request has left that entry out"],
  "registry/entry-conflict": [409, "Two entries have one ref"],
  "registry/implementation-unavailable": [422, "An entry names code that this engine lacks"],
  "registry/binding-stale": [409, "The entry on record is of another revision or generation"],
  "registry/binding-mismatch": [409, "The entry on record has another digest, implementation or origin"],
  "flow/unbounded": [400, "A flow could go round without end, or for too long"],
  "flow/unknown-step": [400, "A flow names a step, a kind of step or a value that it does not have"],
  "flow/undeclared-capability": [403, "A step uses something that its flow does not declare"],
  "flow/step-failed": [422, "A step's template failed, or what it needs was not made"],
  "room/no-quorum": [409, "Policy has not admitted a room's chair and one other"],
  "room/no-bid": [409, "No bid is left to award a room's task to"],
  "room/no-peers": [422, "A room has a participant on another node, and the engine has no peers"],
  "room/expired": [403, "A room's time has run out"],
  "policy/revoked": [403, "What it depends on has been revoked or replaced"],
  "policy/expired": [403, "What it depends on has expired"],
  "policy/damaged": [503, "A stored policy fact no longer verifies"],
  "extension/safe-mode": [409, "Safe mode does not allow it"],
  "federation/key-unusable": [409, "The node has no key of its own, or its key is an operator's"],
  "federation/peer-untrusted": [403, "The other node is not a configured peer"],
  "federation/signature-invalid": [403, "A message or a publication is not as its node signed it"],
  "federation/misdirected": [403, "A message was made for another node, room or request"],
  "federation/expired": [403, "A message or a publication is too old, or is dated in the future"],
  "federation/replayed": [409, "The request has been received before"],
  "federation/baseline-modified": [403, "The peer's safety limits are not the stock ones"],
  "federation/revoked": [403, "The peer's build, or an entry that the room needs, is revoked"],
  "federation/entry-mismatch": [409, "One of the nodes lacks the exact entry that the room needs"],
  "federation/usage-invalid": [502, "What a peer says that its turn used cannot be true"],
  "federation/turn-failed": [502, "A peer could not take its turn"],
  "federation/turn-waiting": [202, "A peer's turn is waiting for its operator or its provider"],
  "federation/unreachable": [503, "A peer did not answer in time, so the room waits"],
} as const satisfies Record<string, readonly [number, string]>;

/** Why the operator's policy said no, such as `guard/denied`. */
export type RefusalCode = keyof typeof REFUSALS;

/** Who decided. It holds names and digests, never content. */
export interface Deciding {
  /** The hook, anchor or step that refused. */
  boundary: string;
  /** The envelope, guard, derived set, budget or producer whose restriction won. */
  source?: string;
  axis?: string;
  invocation?: string;
  offer?: string;
}

/** A Problem that policy caused. */
export type Refusal = Problem & Deciding & { code: RefusalCode };

export function refuse(
  code: RefusalCode,
  detail: string,
  deciding: Deciding & { recovery?: string; retryable?: boolean; until?: number },
): Failure {
  return fail(REFUSALS[code][0], code.replace("/", "-"), detail, { code, retryable: false, ...deciding });
}

export const isRefusal = (problem: Problem): problem is Refusal =>
  typeof problem.code === "string" && Object.hasOwn(REFUSALS, problem.code);

/** Of a producer's failure. One that is not in the vocabulary means that the producer could not be had. */
export const codeOf = (problem: Problem): RefusalCode =>
  isRefusal(problem) ? problem.code : "producer/required-failed";
