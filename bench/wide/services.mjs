// What the measured process talks to. Both run in the benchmark's own process, on loopback, so their time is not counted.
import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createRelay } from "node:net";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

async function urlOf(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** An OpenAI-compatible server that gives the `replies` which it holds, in order, and then what it holds for `thereafter`. */
export async function serveModel() {
  const model = { replies: [] };
  const server = createServer(async (request, response) => {
    await once(request.resume(), "end");
    const content = request.method === "POST" ? (model.replies.shift() ?? model.thereafter) : undefined;
    if (content === undefined) return response.writeHead(404).end();
    const chunk = JSON.stringify({ choices: [{ index: 0, delta: { content }, finish_reason: "stop" }] });
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${chunk}\n\ndata: [DONE]\n\n`);
  });
  return Object.assign(model, { url: `${await urlOf(server)}/v1` });
}

/** A database file as a libSQL server that is `tripMs` away. */
export async function serveDatabase(path, tripMs) {
  const outfile = here("../../node_modules/.cache/hrana-server.mjs");
  const { build } = await import("esbuild");
  await build({ entryPoints: [here("../../test/support/hrana-server.ts")], format: "esm", outfile });
  const database = await (await import(outfile)).serveHrana(path);
  const relay = createRelay({ noDelay: true }, (near) => {
    const far = connect({ port: database.port, host: "127.0.0.1", noDelay: true });
    near.on("data", (bytes) => setTimeout(() => far.write(bytes), tripMs));
    far.pipe(near);
    for (const socket of [near, far]) socket.on("error", () => {}).on("close", () => [near.destroy(), far.destroy()]);
  });
  return { url: await urlOf(relay), trips: database.trips, stop: () => [relay.close(), database.stop()] };
}
