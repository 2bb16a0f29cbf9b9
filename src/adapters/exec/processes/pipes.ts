// Node connects a child through sockets, and on Linux `echo x > /dev/stderr` cannot open one. Named pipes can be opened.
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { attempt } from "../../system/errors.ts";
import { findProgram } from "../../system/programs.ts";
import { privateFolder } from "./private-folder.ts";

export interface Pipe {
  /** A descriptor for the child. The caller closes it once the child has its copy. */
  writer: number;
  reader: Socket;
}

const READING = constants.O_RDONLY | constants.O_NONBLOCK;

/** Deno makes real pipes by itself, and Bun cannot read a descriptor as a socket. */
const APPLIES = process.platform === "linux" && !process.versions.deno && !process.versions.bun;

/** Making a pipe takes a process, so each is kept open, under no name, and used again once all its writers are gone. */
const idle: number[] = [];

function makePipes(): void {
  const mkfifo = findProgram("mkfifo", {});
  if (!mkfifo) return;
  const folder = privateFolder();
  attempt(() => {
    const paths = ["a", "b"].map((name) => `${folder.folder("")}/${name}`);
    execFileSync(mkfifo, paths, { env: {}, stdio: "ignore" });
    for (const path of paths) idle.push(openSync(path, READING));
  });
  folder.remove();
}

/** Undefined where the runtime's own connection has to do. */
export function openPipe(): Pipe | undefined {
  if (APPLIES && idle.length === 0) makePipes();
  const kept = idle.pop();
  if (kept === undefined) return undefined;
  const path = `/proc/self/fd/${kept}`;
  const reading = attempt(() => openSync(path, READING));
  const writer = attempt(() => openSync(path, constants.O_WRONLY));
  if (reading === undefined || writer === undefined) {
    for (const descriptor of [kept, reading, writer]) if (descriptor !== undefined) closeSync(descriptor);
    return undefined;
  }
  const reader = new Socket({ fd: reading, readable: true, writable: false });
  return { writer, reader: reader.on("end", () => idle.push(kept)) };
}
