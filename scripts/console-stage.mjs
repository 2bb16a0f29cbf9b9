// The built server and a Chromium to look at it, for the console's tests, benchmark and screenshot.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { chromium } from "playwright-core";
import { createEngine } from "../dist/node.js";
import { createServer } from "../dist/server.js";

export const TOKEN = "a+token/for-the-console";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  if (!executablePath) throw new Error("There is no chromium on the PATH. On Debian: apt-get install chromium.");
  return chromium.launch({ executablePath, args: QUIET });
}

/** Serves on a loopback port, under `mount`. `home` keeps the engine away from this machine's own folders. */
export async function stage({ home, model, storage = ":memory:", settings, mount = "/", port = 0, ...options }) {
  const engine = await createEngine({
    storage,
    model,
    env: { PATH: process.env.PATH, HOME: home },
    settings: { token: TOKEN, sandbox: "off", git: false, include: ["**"], drainMs: 1, ...settings },
  });
  const server = createServer(engine, options);
  const { fetch } = new Hono().route(mount, server.app);
  const listener = serve({ fetch, hostname: "127.0.0.1", port, overrideGlobalObjects: false });
  await once(listener, "listening");
  return {
    engine,
    url: `http://127.0.0.1:${listener.address().port}${mount}`,
    async close() {
      await server.drain();
      listener.close();
      listener.closeAllConnections();
      await engine.close();
    },
  };
}
