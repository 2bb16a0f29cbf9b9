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
