import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";

/** The SHA-256, in hex, of the names and contents of the scripts in a folder. */
export async function digestScripts(folder: URL): Promise<string> {
  const hash = createHash("sha256");
  for (const name of (await readdir(folder)).filter((file) => file.endsWith(".js")).sort()) {
    const bytes = await readFile(new URL(encodeURIComponent(name), folder));
    hash.update(`${name}\0${bytes.length}\0`).update(bytes);
  }
  return hash.digest("hex");
}
