import type { Result } from "../contracts/result.ts";

/** The format of the stored facts. Storage written in a newer one is refused by name and never altered. */
export const FORMAT_VERSION = 1;

/** One record for the end of a stream. */
export interface Append {
  stream: string;
  /** How many records the stream must hold now. */
  position: number;
  /** JSON text. */
  record: string;
}

/** The records of one commit, and the conditions on which they are stored. */
export interface Batch {
  /** Sending a batch again under the same id succeeds and stores nothing more. */
  id: string;
  /** At most one a stream. */
  appends: readonly Append[];
  /** The lease that must still name this holder, expired or not. */
  lease?: { name: string; holder: string };
  /** Another stream, which must hold no more than so many records. It is checked only if there are appends. */
  unmoved?: Omit<Append, "record">;
  /** Reach the disk before answering. Without it a commit survives a killed process, but not a power cut. */
  sync?: boolean;
}

/** The right to write, held until `expiresAt`, in milliseconds since the epoch. */
export interface Lease {
  name: string;
  holder: string;
  expiresAt: number;
}

/** Append-only streams of records, blobs and leases. A server that cannot be reached is a 503 `storage-unreachable`. */
export interface Storage {
  /** Stores all of the batch or none: 409 `position-moved` or 409 `lease-lost`. */
  append(batch: Batch): Promise<Result<void>>;
  /** The records from `position` on, at most `limit`. An unknown stream is empty; a damaged or missing record is a 422. */
  read(stream: string, position: number, limit?: number): Promise<Result<string[]>>;
  /** The names of the streams that start with `prefix`, sorted. */
  list(prefix: string): Promise<Result<string[]>>;
  delete(stream: string): Promise<Result<void>>;
  putBlob(key: string, bytes: Uint8Array): Promise<Result<void>>;
  /** An unknown key is a 404. */
  getBlob(key: string): Promise<Result<Uint8Array>>;
  deleteBlob(key: string): Promise<Result<void>>;
  /** Takes or renews a lease unless another holder's is unexpired at `now`. Returns the one then in force. */
  acquire(lease: Lease, now: number): Promise<Result<Lease>>;
  /** The lease last taken under `name` and not released, expired or not. */
  lease(name: string): Promise<Result<Lease | undefined>>;
  /** Does nothing if the lease has another holder. */
  release(name: string, holder: string): Promise<Result<void>>;
  close(): Promise<void>;
}
