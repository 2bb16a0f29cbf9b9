import { createPrivateKey, createPublicKey, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import process from "node:process";
import type { Signer } from "../../core/api.ts";
import { refusal } from "../../core/contracts/result.ts";
import { attempt, codeOf, reasonOf } from "../system/errors.ts";
import { makeFolders } from "../system/folders.ts";

const PUBLIC_KEY_BYTES = 32;

/** The file appears whole or not at all, and of two processes that make one at once, both use the first. */
function create(path: string): void {
  const draft = `${path}.${randomUUID()}`;
  const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  makeFolders(dirname(path), 0o700);
  try {
    writeFileSync(draft, pem, { flag: "wx", mode: 0o600, flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

function read(path: string): { pem: string; isPrivate: boolean } {
  try {
    if (!existsSync(path)) create(path);
    const isPrivate = process.platform === "win32" || (statSync(path).mode & 0o077) === 0;
    return { pem: readFileSync(path, "utf8"), isPrivate };
  } catch (error) {
    const detail = `The node's key cannot be kept at ${path}: ${reasonOf(error)}.`;
    throw refusal(500, "bad-node-key", detail, "Make its folder writable, or set XDG_DATA_HOME.");
  }
}

/** The node's key, which is made if there is none. It has no passphrase, since a server signs unattended. */
export function nodeKeyAt(path: string): Signer {
  const { pem, isPrivate } = read(path);
  if (!isPrivate) throw refusal(500, "bad-node-key", `Other users have access to ${path}.`, "Run `chmod 600` on it.");
  const key = attempt(() => createPrivateKey(pem));
  if (key?.asymmetricKeyType !== "ed25519") {
    const recovery = "Restore it, or remove it and give your peers the new key.";
    throw refusal(500, "bad-node-key", `${path} does not hold an Ed25519 private key.`, recovery);
  }
  const publicKey = createPublicKey(key).export({ type: "spki", format: "der" }).subarray(-PUBLIC_KEY_BYTES);
  return {
    key: `ed25519:${publicKey.toString("hex")}`,
    sign: async (text) => sign(null, Buffer.from(text), key).toString("hex"),
  };
}
