import { done, fail, ok, type Result } from "../../core/contracts/result.ts";
import type { Files, FileWrite, Place } from "../../core/ports/files.ts";
import { sameBytes } from "../../core/text/encoding.ts";
import { collision, noSuchFile } from "./expectation.ts";

/** An unstorage instance, as far as it is used. That package's own type imports every driver's, installed or not. */
export interface Unstorage {
  hasItem(key: string): Promise<boolean>;
  getItemRaw(key: string): Promise<unknown>;
  setItemRaw(key: string, value: Uint8Array): Promise<void>;
  removeItem(key: string): Promise<void>;
  getKeys(base?: string): Promise<string[]>;
}

/**
 * In a key, unstorage reads `:` and `\` as separators, drops what follows `?` and hides names that end in `$`; its
 * drivers refuse names that end in dots. Nothing else is escaped, so `setItem("src/a.ts", text)` makes a file.
 */
const keyOf = (path: string): string =>
  path.replace(/[%:\\?$]|\.(?=\/|$)/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`).replaceAll("/", ":");

const pathOf = (key: string): string =>
  key.replaceAll(":", "/").replace(/%(25|3a|5c|3f|24|2e)/g, (escaped) => decodeURIComponent(escaped));

/** Raw access keeps unstorage from parsing a value, but an item that the host stored as text comes back as text. */
export async function bytesUnder(storage: Unstorage, key: string): Promise<Uint8Array<ArrayBuffer> | null> {
  const value: unknown = await storage.getItemRaw(key);
  if (value === null || value === undefined) return null;
  if (typeof value === "string") return new TextEncoder().encode(value);
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (value instanceof ArrayBuffer) return new Uint8Array(value.slice(0));
  // The file-system drivers return their errors instead of throwing them.
  if (!(value instanceof Error)) throw new TypeError("The item is neither bytes nor text.");
  if ("code" in value && value.code === "ENOTDIR") return null;
  throw value;
}

const bytesAt = async (storage: Unstorage, path: string): Promise<Uint8Array | null> =>
  path ? bytesUnder(storage, keyOf(path)) : null;

/** A word for what a driver threw. Its own message can name a host path or hold a credential. */
export const storeFault = (error: unknown): string =>
  error instanceof Error ? String("code" in error ? error.code : error.name) : "an error";

const pathsBelow = async (storage: Unstorage, folder: string): Promise<string[]> =>
  (await storage.getKeys(keyOf(folder))).map(pathOf);

async function locate(storage: Unstorage, path: string): Promise<Place> {
  const place = (kind: Place["kind"], size = 0): Place => ({ realPath: path, kind, size });
  const bytes = await bytesAt(storage, path);
  if (bytes) return place("file", bytes.length);
  for (const { index } of path.matchAll(/\//g)) {
    if (await bytesAt(storage, path.slice(0, index))) return place("other");
  }
  return place(path === "" || (await pathsBelow(storage, path)).length > 0 ? "folder" : "absent");
}

async function write(storage: Unstorage, { path, expected, content }: FileWrite): Promise<Result<void>> {
  const { kind } = await locate(storage, path);
  if (kind !== (expected ? "file" : "absent")) return collision(path);
  if (expected && !sameBytes(await bytesAt(storage, path), expected)) return collision(path);

  if (content) await storage.setItemRaw(keyOf(path), new Uint8Array(content));
  else await storage.removeItem(keyOf(path));
  // A read-only driver ignores a write without saying so.
  if (sameBytes(await bytesAt(storage, path), content)) return done;
  return fail(403, "permission-denied", `Cannot write ${path}: the store did not keep the change.`, {
    recovery: "Use a driver that can be written to.",
  });
}

async function guarded<T>(path: string, action: () => Promise<Result<T>>): Promise<Result<T>> {
  try {
    return await action();
  } catch (error) {
    return fail(502, "store-failed", `The file store failed on ${path || "the root"} with ${storeFault(error)}.`, {
      recovery: "Check its driver's settings and connection.",
    });
  }
}

/** A store has no compare-and-swap, so all the writers of one instance take turns. */
const lastWrites = new WeakMap<Unstorage, Promise<unknown>>();

/** Files kept as the items of an unstorage instance. There are no links, modes or empty folders. */
export function unstorageFiles(storage: Unstorage): Files {
  const read = (path: string): Promise<Result<Uint8Array>> =>
    guarded(path, async () => {
      const bytes = await bytesAt(storage, path);
      return bytes ? ok(bytes) : noSuchFile(path);
    });

  return {
    locate: (path) => guarded(path, async () => ok(await locate(storage, path))),
    read,
    async sizes(paths) {
      const sizes: (number | undefined)[] = [];
      for (const path of paths) {
        const file = await read(path);
        sizes.push(file.ok ? file.value.length : undefined);
      }
      return sizes;
    },
    walk: (folder) =>
      guarded(folder, async () => {
        const paths = await pathsBelow(storage, folder);
        return ok(paths.filter((path) => !path.split("/").includes(".git")).sort());
      }),
    write(change) {
      const written = Promise.resolve(lastWrites.get(storage)).then(() =>
        guarded(change.path, () => write(storage, change)),
      );
      lastWrites.set(storage, written);
      return written;
    },
  };
}
