import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Hono } from "hono";
import { expect, onTestFinished, test } from "vitest";
import { CLI, LAUNCH, user } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { hasPty, openPty, quote } from "../terminal/pty.mjs";
import { clientOf, hosted, served, TOKEN } from "./support.ts";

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

test.runIf(hasPty)(
  "a person at a terminal is told a link with the token, and the log is not (needs `script`)",
  async () => {
    const home = scratch();
    const command = `${[...LAUNCH, CLI].map(quote).join(" ")} serve --port 0 > log`;
    const pty = openPty(command, { cwd: home, env: { PATH: process.env.PATH, HOME: home, DENO_NO_UPDATE_CHECK: "1" } });
    onTestFinished(pty.close);
    const link = /(http:\S+)\/#token=(\S{32})/;
    await pty.sees(link);
    const [, url, token] = link.exec(pty.text());
    expect(await clientOf(url, undefined, { authorization: `Bearer ${token}` }).act("ping")).toEqual({});
    const log = readFileSync(join(home, "log"), "utf8");
    expect([log.includes(url), log.includes(token)]).toEqual([true, false]);
  },
);
