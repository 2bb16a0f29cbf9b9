import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as v from "valibot";
import type { Signer } from "../../../../core/api.ts";
import { refusal } from "../../../../core/contracts/result.ts";
import { Key } from "../../../../core/policy/signed.ts";
import { attempt, reasonOf } from "../../../system/errors.ts";
import { makeFolders } from "../../../system/folders.ts";
import { PASSPHRASE_VARIABLE } from "../../../system/secrets.ts";
import { generateKeys, signerOf } from "../../../system/signing.ts";
import { readJsonFile } from "../../config.ts";
import { passphraseFromEnvironment } from "../../environment.ts";
import { askSecret, canAsk } from "../../terminal.ts";

const [SCHEMA, CIPHER] = ["fenceline-operator-key.v1", "aes-256-gcm"] as const;

/** scrypt's N is two to this power: each guess at a passphrase takes 128 MiB. */
const COST = 17;

const hex = (bytes: number) => v.pipe(v.string(), v.hexadecimal(), v.length(2 * bytes));

const KeyFile = v.object({
  schema: v.literal(SCHEMA),
  key: Key,
  cost: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(20)),
  salt: hex(16),
  nonce: hex(12),
  sealed: v.pipe(v.string(), v.hexadecimal()),
  tag: hex(16),
});
type KeyFile = v.InferOutput<typeof KeyFile>;

const bytesOf = (text: string): Buffer<ArrayBuffer> => Buffer.from(text, "hex");

/** The same passphrase may be composed differently by another keyboard. */
const secretOf = (passphrase: string, { salt, cost }: Pick<KeyFile, "salt" | "cost">): Buffer =>
  scryptSync(passphrase.normalize("NFC"), bytesOf(salt), 32, { N: 2 ** cost, r: 8, p: 1, maxmem: 2 ** 31 - 1 });

async function passphraseFor(question: string): Promise<string> {
  const passphrase = passphraseFromEnvironment() ?? (canAsk() ? await askSecret(question) : undefined);
  if (passphrase?.trim()) return passphrase;
  const detail =
    passphrase === undefined ? "The key needs a passphrase, and none was given." : "The passphrase is empty.";
  throw refusal(400, "no-passphrase", detail, `Type one at a terminal, or set ${PASSPHRASE_VARIABLE}.`);
}

export async function newPassphrase(): Promise<string> {
  const passphrase = await passphraseFor("A passphrase for the new key: ");
  if (passphrase === (await passphraseFor("The same again: "))) return passphrase;
  throw refusal(400, "no-passphrase", "The two passphrases differ, so no key was made.", "Try again.");
}

/** Makes a key, and keeps it encrypted in a new file that only its owner can read. */
export async function createKey(path: string, passphrase: string, cost = COST): Promise<Signer> {
  const pair = await generateKeys();
  const signer = await signerOf(pair);
  const [salt, nonce] = [randomBytes(16).toString("hex"), randomBytes(12).toString("hex")];
  const cipher = createCipheriv(CIPHER, secretOf(passphrase, { salt, cost }), bytesOf(nonce));
  cipher.setAAD(Buffer.from(signer.key));
  const secret = new Uint8Array(await crypto.subtle.exportKey("pkcs8", pair.privateKey));
  const sealed = Buffer.concat([cipher.update(secret), cipher.final()]).toString("hex");
  const file: KeyFile = {
    schema: SCHEMA,
    key: signer.key,
    cost,
    salt,
    nonce,
    sealed,
    tag: cipher.getAuthTag().toString("hex"),
  };
  try {
    makeFolders(dirname(path), 0o700);
    writeFileSync(path, `${JSON.stringify(file, null, 2)}\n`, { flag: "wx", mode: 0o600, flush: true });
  } catch (error) {
    throw refusal(400, "unwritable-file", `${path} cannot be written: ${reasonOf(error)}.`, "Name another with --key.");
  }
  return signer;
}

function unseal(file: KeyFile, passphrase: string): Buffer<ArrayBuffer> | undefined {
  const decipher = createDecipheriv(CIPHER, secretOf(passphrase, file), bytesOf(file.nonce));
  decipher.setAAD(Buffer.from(file.key));
  decipher.setAuthTag(bytesOf(file.tag));
  return attempt(() => Buffer.concat([decipher.update(bytesOf(file.sealed)), decipher.final()]));
}

export async function unlockKey(path: string): Promise<Signer> {
  const file = readJsonFile(path);
  if (!v.is(KeyFile, file))
    throw refusal(
      400,
      "no-key",
      `There is no operator's key in ${path}.`,
      "Make one with `fenceline policy init`, or name yours with --key.",
    );
  const secret = unseal(file, await passphraseFor(`The passphrase of ${path}: `));
  if (!secret)
    throw refusal(
      403,
      "wrong-passphrase",
      `That passphrase does not open ${path}.`,
      "Try again. If it is right, the file has been changed.",
    );
  return signerOf({
    privateKey: await crypto.subtle.importKey("pkcs8", secret, "Ed25519", false, ["sign"]),
    publicKey: await crypto.subtle.importKey("raw", bytesOf(file.key.replace("ed25519:", "")), "Ed25519", true, [
      "verify",
    ]),
  });
}
