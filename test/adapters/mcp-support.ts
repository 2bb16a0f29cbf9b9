import { fileURLToPath } from "node:url";
import * as v from "valibot";
import { onTestFinished } from "vitest";
import { type McpOptions, mcpFamily } from "../../src/adapters/mcp/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import type { Connector } from "../../src/core/ports/connector.ts";
import type { Executor } from "../../src/core/ports/executor.ts";
import type { Attachment } from "../../src/core/ports/family.ts";
import { PATH } from "./executor-support.ts";
import { call } from "./tool-support.ts";

export const fromHere = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export const AWKWARD = { command: "node", args: [fromHere("fixtures/awkward-server.mjs")] };

export const family = (options: Partial<McpOptions> = {}) =>
  mcpFamily({ envAllow: ["PATH"], secrets: [], killGraceMs: 50, ...options, env: { PATH, ...options.env } });

type Setting = Partial<McpOptions> & { trusted?: boolean; signal?: AbortSignal };

export function attach(definition: object, { trusted = true, signal, ...options }: Setting = {}) {
  const mcp = family(options);
  const context = { trusted, signal: signal ?? new AbortController().signal };
  return mcp.attach("My_Server", v.parse(mcp.definition, definition), context);
}

export function driven(attachment: Attachment) {
  const executor = () => attachment.executors?.[0] as Executor;
  return {
    attachment,
    executor,
    connector: attachment.connectors?.[0] as Connector,
    call: (target: string, input?: unknown, extras?: Parameters<typeof call>[2]) =>
      call(executor(), input, { target, ...extras }),
  };
}

/** A server that is closed when the test ends. */
export async function server(definition: object, setting?: Setting) {
  const attachment = unwrap(await attach(definition, setting));
  onTestFinished(() => attachment.close?.());
  return driven(attachment);
}
