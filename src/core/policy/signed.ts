import * as v from "valibot";
import { Instant } from "../decisions/documents.ts";
import { canonical, Identifier } from "../decisions/identity.ts";
import { Whole } from "../decisions/outcomes.ts";
import type { System } from "../ports/system.ts";

/** Holds a private key, wherever that is. The engine never sees the key itself. */
export interface Signer {
  /** `ed25519:` and the public key in hex. */
  readonly key: string;
  /** The Ed25519 signature on the text as UTF-8, in hex. */
  sign(text: string): Promise<string>;
}

const KEY_PREFIX = "ed25519:";

export const Key = v.pipe(v.string(), v.regex(/^ed25519:[0-9a-f]{64}$/, "identifier: ed25519:<64 hex digits>"));
export const SignatureValue = v.pipe(v.string(), v.regex(/^[0-9a-f]{128}$/, "128 hex digits"));
export const BindingRef = Identifier("node-operator-binding");

/** It names the one place in one node's policy stream where the document can be stored, so it works only once. */
export const Challenge = v.strictObject({ "node/id": Identifier("node"), position: Whole, nonce: v.string() });
export type Challenge = v.InferOutput<typeof Challenge>;

/** What every document that an operator signs has. */
export const SIGNED = {
  "operator/binding-ref": BindingRef,
  "issued-at": Instant,
  reason: v.optional(v.pipe(v.string(), v.maxLength(500))),
  challenge: Challenge,
  signature: v.strictObject({ alg: v.literal("ed25519"), value: SignatureValue }),
};

/** The text that is signed. It starts with the document's kind, so a signature cannot be moved to another. */
export const signedText = (document: { schema: string }): string =>
  `${document.schema}\n${canonical({ ...document, signature: undefined }).normalize("NFC")}`;

export const isSignedBy = (key: string, signature: string, text: string, system: System): Promise<boolean> =>
  system.verify(key.slice(KEY_PREFIX.length), signature, text);
