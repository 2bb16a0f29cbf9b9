import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { attempt } from "../../system/errors.ts";

/** The temporary files of one run, for their owner alone. It is made when first used, and that can throw. */
export interface PrivateFolder {
  /** Undefined until then. */
  readonly path: string | undefined;
  /** Each returns an absolute path. */
  file(name: string, text: string): string;
  folder(name: string): string;
  remove(): void;
}

const PREFIX = "fenceline-run-";

const existing = new Set<string>();

export function removePrivateFolder(path: string): void {
  if (basename(path).startsWith(PREFIX)) attempt(() => rmSync(path, { recursive: true, force: true }));
  existing.delete(path);
  if (existing.size === 0) process.off("exit", removeAll);
}

function removeAll(): void {
  for (const path of existing) removePrivateFolder(path);
}

export function privateFolder(): PrivateFolder {
  let path: string | undefined;

  function inside(name: string): string {
    path ??= mkdtempSync(join(realpathSync(tmpdir()), PREFIX));
    if (existing.size === 0) process.on("exit", removeAll);
    existing.add(path);
    return join(path, name);
  }

  return {
    get path() {
      return path;
    },
    file(name, text) {
      writeFileSync(inside(name), text, { mode: 0o600 });
      return inside(name);
    },
    folder(name) {
      mkdirSync(inside(name), { recursive: true });
      return inside(name);
    },
    remove: () => (path === undefined ? undefined : removePrivateFolder(path)),
  };
}
