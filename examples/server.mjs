// Mounts Fenceline in a host's own hono app. Each of the host's users is confined to a folder and workspaces of their own.
//   MODEL=anthropic/claude-sonnet-4-5 node examples/server.mjs ./data
//   curl -X POST localhost:3000/signup     gives the key to send to /agent/agui as a bearer token
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";
import { serve } from "@hono/node-server";
import { createEngine } from "fenceline";
import { createServer } from "fenceline/server";
import { Hono } from "hono";

const data = resolve(process.argv[2] ?? "data");
const folders = join(data, "folders");
mkdirSync(folders, { recursive: true });

const engine = await createEngine({
  storage: join(data, "agent.db"),
  model: process.env.MODEL,
  settings: { allowRoots: [folders], git: false, include: ["**"], baseUrl: process.env.BASE_URL, maxTurns: 50 },
});

// Stands in for the host's accounts.
const users = new Map();

const agent = createServer(engine, {
  authenticate({ req }) {
    const owner = users.get(req.header("authorization"));
    return owner && { owner, roots: [join(folders, owner)] };
  },
  log: (entry) => console.log(JSON.stringify(entry)),
});

const app = new Hono()
  .post("/signup", (context) => {
    const [id, key] = [randomUUID(), randomUUID()];
    mkdirSync(join(folders, id));
    users.set(`Bearer ${key}`, id);
    return context.json({ id, key });
  })
  .route("/agent", agent.app);

const port = Number(process.env.PORT ?? 3000);
const listener = serve({ fetch: app.fetch, hostname: "127.0.0.1", port, overrideGlobalObjects: false }, (address) =>
  console.log(JSON.stringify({ url: `http://127.0.0.1:${address.port}` })),
);

process.once("SIGTERM", async () => {
  await agent.drain();
  await engine.close();
  listener.close();
  setTimeout(() => listener.closeAllConnections(), 1000).unref();
});
