import { type Failure, fail } from "../../core/contracts/result.ts";

export const positionMoved = (): Failure =>
  fail(409, "position-moved", "The journal changed since it was last read, so nothing was stored.", {
    recovery: "Open the workspace again.",
  });

export const leaseLost = (name: string): Failure =>
  fail(409, "lease-lost", `This instance no longer holds ${JSON.stringify(name)}, so nothing was stored.`, {
    recovery: "Open it again once the other instance has finished.",
  });

export const blobMissing = (key: string): Failure =>
  fail(404, "blob-missing", `Nothing is stored under ${JSON.stringify(key)}.`);

export const storageClosed = (): Failure =>
  fail(503, "storage-closed", "The storage has been closed.", { recovery: "Open it again.", retryable: false });

/** The engine waits for as long as it gets this, and tries again. */
export const unreachable = (detail: string, recovery: string): Failure =>
  fail(503, "storage-unreachable", detail, { recovery, retryable: true });

export const constraintFailed = (words: string): Failure => fail(409, "constraint-failed", words);

export const foreignDatabase = (path: string, what: string): Failure =>
  fail(422, "foreign-database", `${path} is ${what}.`, { recovery: "Choose another path or URL for the database." });

export const otherFormat = (path: string, found: number | undefined, known: number): Failure =>
  fail(
    422,
    "database-format",
    `The database ${path} is in format ${found}, and this version of Fenceline reads format ${known}.`,
    { recovery: "Upgrade Fenceline, or choose another path or URL for the database." },
  );

export const damaged = (path: string): Failure =>
  fail(422, "database-damaged", `The database ${path} is cut short or damaged.`, {
    recovery: "Restore it from a backup, or move it aside to start a new one.",
  });
