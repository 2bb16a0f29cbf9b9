import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";

const digests = new Map<string, string>();

/** The SHA-256, in hex, of the names and contents of the scripts in a folder. A process reads them once. */
export async function digestScripts(folder: URL): Promise<string> {
  const known = digests.get(folder.href);
  if (known) return known;
  const hash = createHash("sha256");
  for (const name of (await readdir(folder)).filter((file) => file.endsWith(".js")).sort()) {
    const bytes = await readFile(new URL(encodeURIComponent(name), folder));
    hash.update(`${name}\0${bytes.length}\0`).update(bytes);
  }
  const digest = hash.digest("hex");
  digests.set(folder.href, digest);
  return digest;
}
