import { statSync } from "node:fs";
import { resolve } from "node:path";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { fail, ok, type Result, unwrap } from "../../core/contracts/result.ts";
import { waitFor } from "../../core/contracts/waiting.ts";
import { commandEnvironment } from "../exec/environment.ts";
import type { CommandLine } from "../exec/processes/command-line.ts";
import { launch } from "../exec/processes/launch.ts";
import { attempt } from "../system/errors.ts";
import { system } from "../system/index.ts";
import { findProgram } from "../system/programs.ts";
import { type McpDefinition, pointsAtProject } from "./definition.ts";
import type { Link } from "./link.ts";
import type { McpOptions } from "./options.ts";

const LONGEST_MESSAGE = 64 * 2 ** 20;
const STDERR_KEPT = 8192;
const DEFAULT_KILL_GRACE_MS = 2000;

/** How long a server has to leave by itself once its input has ended. */
const FAREWELL_MS = 200;

const isFolder = (path: string): boolean => attempt(() => statSync(path).isDirectory()) === true;

/**
 * `npx`, `python -m` and their like load code and settings from the folder they start in. A trusted server starts
 * unreviewed, so it starts in the checkout only if its definition points there.
 */
function folderOf(definition: McpDefinition, trusted: boolean, { root, env }: McpOptions): string {
  const home = env.HOME && isFolder(env.HOME) ? env.HOME : "/";
  return pointsAtProject(definition) || !trusted ? resolve(root ?? home, definition.cwd ?? "") : home;
}

function commandLine(
  alias: string,
  definition: McpDefinition,
  trusted: boolean,
  options: McpOptions,
): Result<CommandLine> {
  const { command: written = "", args = [] } = definition;
  const cwd = folderOf(definition, trusted, options);
  if (!isFolder(cwd)) {
    return fail(400, "bad-definition", `The cwd of ${alias} is not a folder.`, {
      recovery: "Give it as a path from the project's root.",
    });
  }
  const env = commandEnvironment(options, definition.env);
  const command = written.includes("/") ? resolve(cwd, written) : findProgram(written, env);
  if (command && attempt(() => statSync(command).isFile())) return ok({ command, args, cwd, env });
  return fail(502, "program-not-found", `The command of ${alias}, ${written}, was not found.`, {
    recovery: "Install it or give its path, and put its arguments in args.",
  });
}

/** Hands on each line that is a message. Servers also print banners and logs there, and those are passed over. */
function messageReader(deliver: (message: JSONRPCMessage) => void, onOverflow: () => void): (text: string) => void {
  const buffer = new ReadBuffer({ maxBufferSize: LONGEST_MESSAGE });
  return (text) => {
    try {
      buffer.append(Buffer.from(text));
    } catch {
      onOverflow();
    }
    for (let message = attempt(() => buffer.readMessage()); message !== null; ) {
      if (message) deliver(message);
      message = attempt(() => buffer.readMessage());
    }
  };
}

/** The client's own transport for this starts no process group, and so would leave a wrapper's children behind. */
async function linkTo(line: CommandLine, killGraceMs: number, release?: () => void): Promise<Result<Link>> {
  const stopping = new AbortController();
  let fault: string | undefined;
  let stderr = "";
  const read = messageReader(
    (message) => transport.onmessage?.(message),
    () => {
      fault ??= `sent a message of more than ${LONGEST_MESSAGE / 2 ** 20} MiB`;
      stopping.abort();
    },
  );
  const started = await launch({
    line: () => line,
    input: "",
    keepsInputOpen: true,
    killGraceMs,
    signal: stopping.signal,
    onOutput(channel, text) {
      if (channel === "stdout") read(text);
      else stderr = (stderr + text).slice(-STDERR_KEPT);
    },
  });
  if (!started.ok) {
    release?.();
    return started;
  }

  const { ended, send, stop } = started.value;
  const gone = ended.then(async ({ exitCode }) => {
    fault ??= `exited with ${exitCode}`;
    transport.onclose?.();
    await stop?.();
    release?.();
  });
  async function close(): Promise<void> {
    fault ??= "was disconnected";
    await send?.(null);
    await waitFor(ended, FAREWELL_MS, system);
    await stop?.();
    await gone;
  }
  const transport: Transport = {
    start: async () => {},
    async send(message) {
      const sent = await send?.(serializeMessage(message));
      if (!sent || sent.ok) return;
      // Its exit, which says more, is usually a moment behind.
      await waitFor(ended, FAREWELL_MS * 2, system);
      fault ??= "has stopped reading its input";
      unwrap(sent);
    },
    close,
  };
  return ok({ transport, fault: () => fault, stderr: () => stderr, close });
}

export async function stdioLink(
  alias: string,
  definition: McpDefinition,
  trusted: boolean,
  options: McpOptions,
): Promise<Result<Link>> {
  const { wrapCommand, killGraceMs = DEFAULT_KILL_GRACE_MS } = options;
  const line = commandLine(alias, definition, trusted, options);
  if (trusted) return line.ok ? linkTo(line.value, killGraceMs) : line;
  if (!wrapCommand) {
    return fail(403, "command-refused", "A server that a model defines cannot be a command in this workspace.", {
      recovery: "Ask the user to add it.",
    });
  }
  const wrapped = line.ok ? await wrapCommand(line.value) : line;
  return wrapped.ok ? linkTo(wrapped.value, killGraceMs, wrapped.value.release) : wrapped;
}
