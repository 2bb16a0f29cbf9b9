import { done, ok, type Result } from "../../core/contracts/result.ts";
import type { Batch, Lease, Storage } from "../../core/ports/storage.ts";
import { blobMissing, leaseLost, positionMoved, storageClosed } from "./problems.ts";

/** Storage that lasts as long as the process. */
export function memoryStorage(): Storage {
  const streams = new Map<string, { batch: string; record: string }[]>();
  const blobs = new Map<string, Uint8Array>();
  const leases = new Map<string, Lease>();
  let closed = false;

  const whileOpen =
    <Args extends unknown[], T>(action: (...args: Args) => Result<T>) =>
    async (...args: Args): Promise<Result<T>> =>
      closed ? storageClosed() : action(...args);

  const rowsOf = (stream: string) => streams.get(stream) ?? [];

  function append({ id, appends, lease, unmoved }: Batch): Result<void> {
    const [first] = appends;
    if (first && rowsOf(first.stream)[first.position]?.batch === id) return done;
    if (lease && leases.get(lease.name)?.holder !== lease.holder) return leaseLost(lease.name);
    if (appends.some(({ stream, position }) => rowsOf(stream).length !== position)) return positionMoved();

    if (first && unmoved && rowsOf(unmoved.stream).length > unmoved.position) return positionMoved();

    for (const { stream, record } of appends) {
      const rows = rowsOf(stream);
      rows.push({ batch: id, record });
      streams.set(stream, rows);
    }
    return done;
  }

  function acquire(wanted: Lease, now: number): Result<Lease> {
    const held = leases.get(wanted.name);
    const inForce = held && held.holder !== wanted.holder && held.expiresAt > now ? held : { ...wanted };
    leases.set(wanted.name, inForce);
    return ok({ ...inForce });
  }

  return {
    append: whileOpen(append),
    read: whileOpen((stream, position, limit = Infinity) => {
      const rows = rowsOf(stream).slice(position, position + limit);
      return ok(rows.map(({ record }) => record));
    }),
    list: whileOpen((prefix) => ok([...streams.keys()].filter((name) => name.startsWith(prefix)).sort())),
    delete: whileOpen((stream) => {
      streams.delete(stream);
      return done;
    }),
    putBlob: whileOpen((key, bytes) => {
      blobs.set(key, new Uint8Array(bytes));
      return done;
    }),
    getBlob: whileOpen((key) => {
      const bytes = blobs.get(key);
      return bytes ? ok(bytes.slice()) : blobMissing(key);
    }),
    deleteBlob: whileOpen((key) => {
      blobs.delete(key);
      return done;
    }),
    acquire: whileOpen(acquire),
    lease: whileOpen((name) => {
      const held = leases.get(name);
      return ok(held && { ...held });
    }),
    release: whileOpen((name, holder) => {
      if (leases.get(name)?.holder === holder) leases.delete(name);
      return done;
    }),
    async close() {
      closed = true;
    },
  };
}
