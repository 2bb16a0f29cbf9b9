import * as v from "valibot";
import { parseJson } from "../contracts/json.ts";
import { refusal, unwrap } from "../contracts/result.ts";
import { WorkerFact, WorkspaceFact } from "../journal/facts.ts";
import { takeLease } from "../journal/lease.ts";
import { streamNames } from "../journal/stream.ts";
import { FORMAT_VERSION, type Storage } from "../ports/storage.ts";
import type { System } from "../ports/system.ts";
import type { WorkspaceState } from "../state/workspace.ts";

export interface ArchivePorts {
  storage: Storage;
  system: System;
  leaseMs: number;
}

const Line = v.variant("kind", [
  v.object({ kind: v.literal("fenceline-workspace"), format: v.number(), name: v.string() }),
  v.object({ kind: v.literal("workspace"), facts: v.array(WorkspaceFact) }),
  v.object({ kind: v.literal("worker"), worker: v.pipe(v.string(), v.regex(/^[\w-]+$/)), facts: v.array(WorkerFact) }),
  v.object({ kind: v.literal("blob"), digest: v.string(), base64: v.pipe(v.string(), v.base64()) }),
  v.object({ kind: v.literal("end"), lines: v.number() }),
]);
type Line = v.InferOutput<typeof Line>;

/** The contents that a worker's writes keep outside its stream. */
function blobsOf(record: string): string[] {
  const facts = record.includes('"write.begun"') ? v.parse(v.array(WorkerFact), JSON.parse(record)) : [];
  const changes = facts.flatMap((fact) =>
    fact.type === "write.begun" ? fact.writes.flatMap((write) => write.changes) : [],
  );
  return changes.flatMap(({ hunks, before, after }) =>
    hunks ? [] : [before, after].filter((digest) => digest !== null),
  );
}

/** Does `work` while no process can be writing to the workspace. */
async function alone<T>(id: string, ports: ArchivePorts, work: () => Promise<T>): Promise<T> {
  const lease = unwrap(
    await takeLease({ name: streamNames.workspace(id), holder: ports.system.randomId(12) }, ports, () => {}),
  );
  return work().finally(() => lease.release());
}

function toBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}

/** A workspace's whole journal as lines of JSON. The last line counts the others, so a cut file is noticed. */
export function exportWorkspace({ id, name }: WorkspaceState, ports: ArchivePorts): Promise<string[]> {
  const { storage } = ports;
  return alone(id, ports, async () => {
    const [lines, blobs] = [
      [JSON.stringify({ kind: "fenceline-workspace", format: FORMAT_VERSION, name })],
      new Set<string>(),
    ];
    for (const record of unwrap(await storage.read(streamNames.workspace(id), 0)))
      lines.push(`{"kind":"workspace","facts":${record}}`);
    for (const stream of unwrap(await storage.list(streamNames.worker(id, "")))) {
      for (const record of unwrap(await storage.read(stream, 0))) {
        lines.push(`{"kind":"worker","worker":${JSON.stringify(stream.split("/").at(-1))},"facts":${record}}`);
        for (const digest of blobsOf(record)) blobs.add(digest);
      }
    }
    for (const digest of blobs) {
      lines.push(
        JSON.stringify({
          kind: "blob",
          digest,
          base64: toBase64(unwrap(await storage.getBlob(streamNames.blob(id, digest)))),
        }),
      );
    }
    return [...lines, JSON.stringify({ kind: "end", lines: lines.length })];
  });
}

/** Checks a whole export before any of it is stored. */
export function readExport(text: Iterable<string>): { name: string; lines: Line[] } {
  const bad = (cause: string) =>
    refusal(400, "bad-export", `This is not a whole export of a workspace: ${cause}.`, "Export it again.");
  const values = [...text].filter((line) => line.trim()).map(parseJson);
  const header = v.safeParse(Line, values[0]).output as Line | undefined;
  if (header?.kind !== "fenceline-workspace") throw bad("its first line is not the header");
  if (header.format > FORMAT_VERSION) {
    throw refusal(
      409,
      "newer-format",
      `This export is in format ${header.format}, and this version reads up to ${FORMAT_VERSION}.`,
      "Upgrade Fenceline.",
    );
  }
  const lines = values.map((value, index) => {
    const line = v.safeParse(Line, value);
    if (!line.success) throw bad(`line ${index + 1} cannot be read`);
    return line.output;
  });
  const end = lines.at(-1);
  if (end?.kind !== "end" || end.lines !== lines.length - 1) throw bad("lines are missing");
  return { name: header.name, lines };
}

/** Stores the workers and blobs of an export under an id. The workspace exists only once its own stream follows. */
export async function importWorkers(
  id: string,
  lines: readonly Line[],
  { storage, system }: ArchivePorts,
): Promise<void> {
  const positions = new Map<string, number>();
  for (const line of lines) {
    if (line.kind === "blob") {
      const bytes = Uint8Array.from(atob(line.base64), (char) => char.charCodeAt(0));
      unwrap(await storage.putBlob(streamNames.blob(id, line.digest), bytes));
    } else if (line.kind === "worker") {
      const [stream, position] = [streamNames.worker(id, line.worker), positions.get(line.worker) ?? 0];
      unwrap(
        await storage.append({
          id: system.randomId(12),
          appends: [{ stream, position, record: JSON.stringify(line.facts) }],
        }),
      );
      positions.set(line.worker, position + 1);
    }
  }
}

/** The workspace's own stream goes last, so that an interrupted removal can be done again. */
export function removeWorkspace(id: string, ports: ArchivePorts, free: () => Promise<void>): Promise<void> {
  const { storage } = ports;
  return alone(id, ports, async () => {
    await free();
    for (const stream of unwrap(await storage.list(streamNames.worker(id, "")))) {
      for (const digest of new Set(unwrap(await storage.read(stream, 0)).flatMap(blobsOf)))
        unwrap(await storage.deleteBlob(streamNames.blob(id, digest)));
      unwrap(await storage.delete(stream));
    }
    for (const stream of unwrap(await storage.list(streamNames.decisions(id)))) unwrap(await storage.delete(stream));
    unwrap(await storage.delete(streamNames.root(`workspace:${id}`)));
    unwrap(await storage.delete(streamNames.workspace(id)));
  });
}
