import * as v from "valibot";
import { plain } from "../decisions/documents.ts";
import { canonical } from "../decisions/identity.ts";
import { isSignedBy, SignatureValue, type Signer } from "../policy/signed.ts";
import type { System } from "../ports/system.ts";

export const Signature = v.strictObject({ alg: v.literal("ed25519"), value: SignatureValue });

export type Signed<T> = T & { signature: v.InferOutput<typeof Signature> };

/** Unlike an operator's document it is not normalised first: a prompt must arrive as it was written. */
const textOf = (document: { schema: string }): string =>
  `${document.schema}\n${canonical({ ...document, signature: undefined })}`;

export async function signed<const T extends { schema: string }>(document: T, signer: Signer): Promise<Signed<T>> {
  const sent = plain(document);
  return { ...sent, signature: { alg: "ed25519", value: await signer.sign(textOf(sent)) } };
}

export const bearsSignature = (document: Signed<{ schema: string }>, key: string, system: System): Promise<boolean> =>
  isSignedBy(key, document.signature.value, textOf(document), system);
