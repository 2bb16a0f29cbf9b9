import { done, type Result } from "../contracts/result.ts";
import { type RefusalCode, refuse } from "../decisions/refusals.ts";
import type { System } from "../ports/system.ts";
import { BINDING, type SignedFact } from "./facts.ts";
import { isSignedBy, signedText } from "./signed.ts";
import type { PolicyState } from "./state.ts";

const no = (code: RefusalCode, detail: string, recovery?: string): Result<void> =>
  refuse(code, detail, { boundary: "live-operator", recovery });

export const notAnOperator = (state: PolicyState): Result<never> =>
  refuse("activation/operator-binding-missing", "That is not the key of a current operator.", {
    boundary: "live-operator",
    recovery: state.node ? "Sign with one that is." : "Enrol the first with `fenceline policy init`.",
  });

/**
 * Whether a current operator signed this document for this very place in the stream. No token, model, flow or peer can
 * stand in for that. `written` is the document as it was signed, before any default was filled in.
 */
export async function authorize(
  fact: SignedFact,
  written: { schema: string },
  position: number,
  state: PolicyState,
  system: System,
): Promise<Result<void>> {
  const { challenge, signature, "operator/binding-ref": binding } = fact;
  // The first operator vouches for themselves.
  const founds = state.operators.size === 0 && fact.schema === BINDING && fact["binding/id"] === binding;
  const key = founds ? fact.key : state.operators.get(binding);
  if (key === undefined) return notAnOperator(state);
  if (challenge.position !== position || (!founds && challenge["node/id"] !== state.node))
    return no("activation/challenge-stale", "The challenge has been used, or is another node's.", "Sign a new one.");
  return (await isSignedBy(key, signature.value, signedText(written), system))
    ? done
    : no("activation/signature-invalid", "The signature is not that operator's on this document.");
}
