import type { Context } from "hono";
import { timingSafeEqual } from "hono/utils/buffer";
import * as v from "valibot";
import { CapabilityPolicy } from "../../core/authority/policy.ts";
import { parseJson } from "../../core/contracts/json.ts";
import { refusal } from "../../core/contracts/result.ts";

const Tenant = v.strictObject({
  /** It sees only the workspaces that have this as their `owner` label. */
  owner: v.pipe(v.string(), v.nonEmpty()),
  /** The folders that its workspaces may be in, the first being its default. With none, they have no files. */
  roots: v.optional(v.array(v.pipe(v.string(), v.nonEmpty()))),
  /** One more layer over all that it does. Default: nothing may be executed. */
  capabilities: v.optional(CapabilityPolicy),
});
/** A caller who is confined to its own workspaces. */
export type Tenant = v.InferOutput<typeof Tenant>;

// No field means "everything", so an owner that is undefined by mistake cannot open every workspace.
const Caller = v.union([v.literal("operator"), Tenant]);
/** Who has made a request: the operator, or a tenant. */
export type Caller = v.InferOutput<typeof Caller>;

/** Says who a request is from, without reading its body. Undefined refuses it. */
export type Authenticate = (context: Context) => Caller | undefined | Promise<Caller | undefined>;

/** Names the caller of a request that another instance has passed on. It counts only beside the token. */
const FORWARDED_FOR = "fenceline-caller";

export const forwardingHeaders = (caller: Caller, token: string): Record<string, string> => ({
  authorization: `Bearer ${token}`,
  [FORWARDED_FOR]: encodeURIComponent(JSON.stringify(caller)),
});

export const isForwarded = ({ req }: Context): boolean => req.header(FORWARDED_FOR) !== undefined;

export const ownerOf = (caller: Caller): string | undefined => (caller === "operator" ? undefined : caller.owner);

function forwardedCaller(header: string): Caller {
  const caller = parseJson(new URLSearchParams(`caller=${header}`).get("caller") ?? "");
  if (v.is(Caller, caller)) return caller;
  throw refusal(400, "bad-request", `The ${FORWARDED_FOR} header names no caller.`, "Leave it out.");
}

/** The token's holder is the operator. Anyone else is whoever the host says. */
export async function identify(context: Context, token?: string, authenticate?: Authenticate): Promise<Caller> {
  const [, given] = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "") ?? [];
  if (token && given && (await timingSafeEqual(token, given))) {
    const header = context.req.header(FORWARDED_FOR);
    return header === undefined ? "operator" : forwardedCaller(header);
  }
  const caller = await authenticate?.(context);
  if (!caller) {
    const recovery = authenticate ? "Sign in first." : "Send the server's token as `Authorization: Bearer TOKEN`.";
    throw refusal(401, "unauthenticated", "The request has no valid credentials.", recovery);
  }
  if (v.is(Caller, caller)) return caller;
  const recovery = 'It must give "operator", { owner, roots?, capabilities? } or undefined.';
  throw refusal(500, "bad-caller", "The host's `authenticate` gave something that is not a caller.", recovery);
}
