import { Hono, type MiddlewareHandler } from "hono";
import { etag } from "hono/etag";
import { html } from "hono/html";

/** Trusted Types with no policy: no string can become markup or script, even through a fault of the console's own. */
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
  ...["base-uri", "form-action", "frame-ancestors", "trusted-types"].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cross-origin-opener-policy": "same-origin",
  "cache-control": "no-cache",
};

const TYPES = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" } as const;

/** Addresses are relative, because a host or a proxy may put any prefix before them. `/agent` has its files in `agent/`. */
function pageAt({ pathname }: URL): ReturnType<typeof html> {
  const files = `./${pathname.slice(pathname.lastIndexOf("/") + 1)}`.replace(/\/?$/, "/console");
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<title>Fenceline</title>
<link rel="icon" href="${files}.svg">
<link rel="stylesheet" href="${files}.css">
<script type="module" src="${files}.js"></script>
<noscript>The console needs JavaScript. Other clients speak AG-UI: POST a run input to agui, under this page.</noscript>
</html>
`;
}

/** The console's page and files. They are the same for everyone and hold no data, so they need no credentials. */
export function consoleRoutes(guard: MiddlewareHandler): Hono {
  const routes = new Hono().get("/", guard, (context) => context.html(pageAt(new URL(context.req.url)), 200, HEADERS));
  for (const kind of ["js", "css", "svg"] as const) {
    routes.get(`/console.${kind}`, guard, etag(), async (context) => {
      const { assets } = await import("../console/assets.ts");
      return context.body(assets[kind], 200, { ...HEADERS, "content-type": `${TYPES[kind]}; charset=utf-8` });
    });
  }
  return routes;
}
