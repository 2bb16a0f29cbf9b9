// Addresses of the form `name:///path`, for a host's schemes and for MCP servers.
import * as v from "valibot";
import { fail, ok, type Result } from "../../core/contracts/result.ts";
import type { RemoteRequest } from "../../core/ports/connector.ts";
import { readOptions } from "../exec/call.ts";
import { attempt } from "../system/errors.ts";

const NoOptions = v.strictObject({});

/** The path as it was written. */
export function pathOf(scheme: string, { url, options }: RemoteRequest): Result<string> {
  const plain = readOptions(`${scheme}:///`, NoOptions, options, "Leave the options out.");
  if (!plain.ok) return plain;
  const rest = url.slice(`${scheme}://`.length);
  if (rest === "" || rest.startsWith("/")) return ok(rest.slice(1));
  return fail(400, "bad-address", `${url} has two slashes where three are needed.`, {
    recovery: `Write ${scheme}:///${rest}.`,
  });
}

const percent = (character: string): string =>
  `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;

/** Escapes what would end a target, start its channel or make it a glob. */
export const escapePath = (path: string): string => path.replace(/[%#()<*? \t\r\n]/g, percent);

/** A `%` that starts no escape is itself. */
export const unescapePath = (path: string): string =>
  path.replace(/(%[0-9a-f]{2})+/gi, (run) => attempt(() => decodeURIComponent(run)) ?? run);
