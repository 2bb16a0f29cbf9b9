import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { fail, ok, type Result } from "../../../core/contracts/result.ts";
import type { CallTarget, Executor } from "../../../core/ports/executor.ts";
import { checkSource, placeInRoot, readOptions } from "../call.ts";
import { sqliteDocument } from "../documents.ts";
import type { ExecutorOptions } from "../options.ts";
import { reap } from "../processes/remains.ts";
import type { Sandbox } from "../sandbox/index.ts";
import { isProtected } from "../sandbox/protected.ts";
import { calculation } from "./launcher.ts";

/** The absolute path of a file of the project, which need not exist yet. */
async function databaseAt(
  target: CallTarget,
  { files, root, protectedPaths }: ExecutorOptions,
): Promise<Result<string>> {
  const place = target.path === undefined ? undefined : await placeInRoot(files, target.path);
  const path = place && join(root, place.realPath);
  if (path && isProtected(path, protectedPaths)) {
    return fail(403, "protected-path", `${target.raw} belongs to the engine itself.`, {
      recovery: "Name another file.",
    });
  }
  if (path && (place.kind === "file" || (place.kind === "absent" && existsSync(dirname(path))))) return ok(path);
  return fail(400, "target-not-found", `${target.raw} is not a file of the project, nor a new one in a folder of it.`, {
    recovery: "Name a database file by its path, or leave the target out to work in memory.",
  });
}

export const sqlite = (options: ExecutorOptions, sandbox: Sandbox): Executor => ({
  name: "sqlite",
  summary: "Runs SQL, in memory or on a database file.",
  document: sqliteDocument,
  reap: (remains) => reap(remains, options.killGraceMs),
  async prepare({ target, body: sql, options: given }) {
    const chosen = readOptions("sqlite", v.strictObject({}), given, "Leave the options out.");
    if (!chosen.ok) return chosen;
    const checked = checkSource(sql, "Put the SQL in the body.");
    if (!checked.ok) return checked;
    if (!target) return ok({ effect: "pure", command: sql, ...calculation({ kind: "sqlite", sql }, options) });

    const planned = await databaseAt(target, options);
    if (!planned.ok) return planned;
    const usable = await sandbox.check();
    if (!usable.ok) return usable;
    const launcher = calculation({ kind: "sqlite", sql, path: planned.value }, options, sandbox);
    return ok({
      effect: "host",
      command: sql,
      channels: launcher.channels,
      async start(io) {
        // A link may have been moved while the call waited for a decision.
        const now = await databaseAt(target, options);
        if (!now.ok) return now;
        if (now.value === planned.value) return launcher.start(io);
        return fail(409, "target-changed", `${target.raw} no longer leads to the same file.`, {
          recovery: "Run it again.",
        });
      },
    });
  },
});
