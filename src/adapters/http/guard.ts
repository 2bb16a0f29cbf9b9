import type { MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import type { Settings } from "../../core/api.ts";
import { refusal } from "../../core/contracts/result.ts";

/** `URL` has put the name in its plain form by now. */
const IP_ADDRESS = /^(\d+(\.\d+){3}|\[.*\])$/;

/**
 * Keeps other sites' pages out. Such a page can reach this port under its own name, by pointing that name here, so a
 * name must be one of ours; an IP address cannot be pointed anywhere. Under any other name it gives its origin away.
 */
export function siteGuard({ host, publicUrl, allowHosts, allowOrigin }: Settings): MiddlewareHandler {
  const own = ["localhost", host, ...allowHosts, URL.parse(publicUrl ?? "")?.hostname];
  const names = new Set(own.map((name) => name?.toLowerCase()));
  const share = cors({ origin: allowOrigin, allowMethods: ["GET", "POST"], credentials: true, maxAge: 600 });

  return async (context, next) => {
    const asked = URL.parse(`http://${context.req.header("host") ?? new URL(context.req.url).host}`);
    if (!asked || !(names.has(asked.hostname) || IP_ADDRESS.test(asked.hostname))) {
      const recovery = "Use localhost, or add the name to the allowHosts setting.";
      throw refusal(403, "unknown-host", "The server does not answer to that Host.", recovery);
    }
    const origin = context.req.header("origin");
    if (origin === undefined || URL.parse(origin)?.host === asked.host) return next();
    if (allowOrigin.includes(origin)) return share(context, next);
    const recovery = "Add it to the allowOrigin setting.";
    throw refusal(403, "foreign-origin", "Pages of that Origin may not call the server.", recovery);
  };
}
