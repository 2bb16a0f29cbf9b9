import type { Signer } from "../../core/policy/signed.ts";
import { encode } from "../../core/text/encoding.ts";

const ED25519 = { name: "Ed25519" };

const hex = () => import("@noble/hashes/utils.js");

const bytesOf = (text: string): Uint8Array<ArrayBuffer> => new Uint8Array(encode(text));

export async function verify(key: string, signature: string, text: string): Promise<boolean> {
  const { hexToBytes } = await hex();
  try {
    const publicKey = await crypto.subtle.importKey("raw", new Uint8Array(hexToBytes(key)), ED25519, false, ["verify"]);
    return await crypto.subtle.verify(ED25519, publicKey, new Uint8Array(hexToBytes(signature)), bytesOf(text));
  } catch {
    return false;
  }
}

/** A new Ed25519 key pair. Keep the private half where no command can read it. */
export const generateKeys = (): Promise<CryptoKeyPair> =>
  crypto.subtle.generateKey(ED25519, true, ["sign", "verify"]) as Promise<CryptoKeyPair>;

/** Signs policy with a WebCrypto Ed25519 key pair. */
export async function signerOf({ publicKey, privateKey }: CryptoKeyPair): Promise<Signer> {
  const { bytesToHex } = await hex();
  return {
    key: `ed25519:${bytesToHex(new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)))}`,
    sign: async (text) => bytesToHex(new Uint8Array(await crypto.subtle.sign(ED25519, privateKey, bytesOf(text)))),
  };
}
