import { Hono } from "hono";
import { expect, test } from "vitest";
import { user } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { hosted, served, TOKEN } from "./support.ts";

const filesOf = (page: string) => [...page.matchAll(/(?:src|href)="([^"]*)"/g)].map(([, address]) => address);

test("the built server gives the console to anyone, under a policy that allows nothing inline or from outside", async () => {
  const { url } = await served(user(scratch()));
  const page = await fetch(url);
  const files = await Promise.all(filesOf(await page.text()).map((address) => fetch(new URL(address, url))));
  expect(files.map(({ status, headers }) => `${status} ${headers.get("content-type").split(";")[0]}`)).toEqual([
    "200 image/svg+xml",
    "200 text/css",
    "200 text/javascript",
  ]);
  for (const { headers } of [page, ...files]) {
    const policy = headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|:/);
    expect(headers.get("referrer-policy")).toBe("no-referrer");
  }
  for (const file of files) expect(await file.text()).not.toContain(TOKEN);
  const again = await fetch(files[2].url, { headers: { "if-none-match": files[2].headers.get("etag") } });
  expect(again.status).toBe(304);
});

test.each([
  ["mounted at the top", "/", "/", "/console.js"],
  ["mounted under a path", "/a/agent", "/a/agent", "/a/agent/console.js"],
  ["mounted under a path with a slash", "/agent/", "/agent/", "/agent/console.js"],
  ["mounted under a parameter", "/:team", "/a:b", "/a:b/console.js"],
])("the page finds its files when %s", async (_, mount, path, script) => {
  const host = new Hono().route(mount, (await hosted()).app);
  const address = filesOf(await (await host.request(path)).text()).at(-1);
  expect(new URL(address, `http://localhost${path}`).pathname).toBe(script);
  expect((await host.request(script)).status).toBe(200);
  expect((await host.request(script, { headers: { host: "other.test" } })).status).toBe(403);
});
