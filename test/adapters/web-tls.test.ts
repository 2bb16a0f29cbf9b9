import { execFile, execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "tsup";
import { expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { findProgram } from "../../src/adapters/system/programs.ts";
import { scratch } from "../support/scratch.ts";
import { onLoopback, web } from "./remote-support.ts";
import { outcome } from "./support.ts";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Another process, because a runtime reads its extra authorities only as it starts. */
const CLIENT = `
import { webConnectors } from ${JSON.stringify(here("../../src/adapters/web/index.ts"))};
const formats = { project: async () => undefined };
const [http, socket] = webConnectors({ allowPrivateNetwork: true, maxBytes: 1000, formats, resolver: async () => ["127.0.0.1"] });
const { signal } = new AbortController();
for (const url of process.argv.slice(2)) {
  const prepared = (url.startsWith("ws") ? socket : http).prepare({ op: "READ", url, body: "", options: {} });
  let result = await prepared.value.perform({ signal, isKnownHost: () => false });
  if (result.value?.start) result = await result.value.start({ signal, write() {} });
  await result.value?.stop?.();
  console.log(result.ok ? "ok" : result.problem.detail);
}`;

test("a certificate is checked against the name, though an address is dialled", async ({ skip }) => {
  skip(!findProgram("openssl", process.env), "openssl is not installed");
  const cwd = scratch({ "client.ts": CLIENT, "package.json": '{"type":"module"}' });
  symlinkSync(here("../../node_modules"), join(cwd, "node_modules"));
  const issue = (name: string, rest: string) =>
    execFileSync(
      "openssl",
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${rest}`
        .trim()
        .split(" "),
      { cwd, stdio: "pipe" },
    );
  issue("ca", "");
  // It is valid for the address too, so a check against that would let every name through.
  issue(
    "site",
    "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:site.test,IP:127.0.0.1",
  );

  const [key, cert] = ["site.key", "site.pem"].map((name) => readFileSync(join(cwd, name)));
  const { server, port } = await onLoopback(createServer({ key, cert }, (_, response) => response.end("hi")));
  new WebSocketServer({ server });
  expect(outcome(await web().ask(`https://site.test:${port}`))).toBe("502 transport-failed");

  await build({
    config: false,
    silent: true,
    removeNodeProtocol: false,
    target: "node20",
    format: "esm",
    entry: [join(cwd, "client.ts")],
    outDir: join(cwd, "out"),
  });
  const urls = ["https://site.test", "https://other.test", "wss://site.test", "wss://other.test"];
  const flags = process.versions.deno ? ["run", "-A", "--node-modules-dir=manual"] : [];
  const env = {
    NODE_EXTRA_CA_CERTS: join(cwd, "ca.pem"),
    DENO_CERT: join(cwd, "ca.pem"),
    DENO_DIR: cwd,
    DENO_NO_UPDATE_CHECK: "1",
  };
  const args = [...flags, "out/client.js", ...urls.map((url) => `${url}:${port}`)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env });
  const mismatch = expect.stringContaining("does not match");
  expect(stdout.trim().split("\n")).toEqual(["ok", mismatch, "ok", mismatch]);
});
