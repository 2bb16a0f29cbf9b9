import { fileURLToPath } from "node:url";
import { unstorageFiles } from "fenceline";
import { createStorage } from "unstorage";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { anchorOf, answer, op, outcomes, testEngine } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { hranaServer, TOKEN } from "./support.ts";

const isNode = !process.versions.bun && !process.versions.deno;

/** The smallest PDF that has a word in it. */
const PDF = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R>> endobj
4 0 obj <</Length 38>> stream
BT /F1 12 Tf 20 100 Td (Invoice) Tj ET
endstream endobj
trailer <</Root 1 0 R>>`;

describe.runIf(isNode)("inside workerd, which is started from Node", () => {
  let bundle: import("esbuild").BuildResult<{ write: false; metafile: true }>;
  let workerd: import("miniflare").Miniflare;

  beforeAll(async () => {
    bundle = await (await import("esbuild")).build({
      entryPoints: [fileURLToPath(new URL("worker.mjs", import.meta.url))],
      conditions: ["workerd", "worker", "browser"],
      external: ["node:*"],
      format: "esm",
      bundle: true,
      write: false,
      metafile: true,
      logLevel: "error",
    });
    workerd = new (await import("miniflare")).Miniflare({
      modules: [{ type: "ESModule", path: "worker.js", contents: bundle.outputFiles[0].text }],
      compatibilityDate: "2026-04-01",
      cf: false,
      bindings: { FENCELINE_DB_TOKEN: TOKEN },
      outboundService: { network: { allow: ["127.0.0.1/32"] } },
    });
  });
  afterAll(() => workerd?.dispose());

  async function call(job: object) {
    const response = await workerd.dispatchFetch("http://localhost/", { method: "POST", body: JSON.stringify(job) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  test("the bundle leaves nothing to import, from `node:` or elsewhere", () => {
    const { inputs, outputs } = bundle.metafile;
    expect(Object.keys(inputs)).toContain("dist/edge.js");
    expect(Object.values(outputs).flatMap(({ imports }) => imports)).toEqual([]);
    expect(bundle.outputFiles[0].text.match(/["'`]node:[\w/]+["'`]/g)).toBeNull();
  });

  test.each(["http", "ws"])("a task reads, finds and edits, and Node reads its journal over %s", async (scheme) => {
    const tree = { "src/cart.js": "const total = 1;\n", "src/tax.js": "const rate = 2;\n" };
    const database = await hranaServer({ scheme });
    const server = await modelServer({
      replies: ({ user }, index) =>
        [
          () => op("READ (src/cart.js)") + op("FIND (src/**) /rate = \\d+/") + op("double", '{"n":21}'),
          () => op(`EDIT (src/cart.js) <${anchorOf(user, "const total = 1;")}>`, "const total = 3;"),
          () => op("sh", "npm test"),
          answer,
        ][index](),
    });
    const model = { name: "m", baseUrl: server.url };
    const { result, rows, diffs, files, hasNode } = await call({
      url: database.storage.url,
      model,
      tree,
      prompt: "Go",
    });

    expect([hasNode, result.status, result.content]).toEqual([false, 200, "done"]);
    expect(outcomes(rows)).toEqual(expect.arrayContaining(["READ 200", "FIND 200", "EDIT 200", "sh 501"]));
    expect(diffs).toEqual([expect.stringContaining("+const total = 3;")]);
    expect(files).toEqual({ ...tree, "src/cart.js": "const total = 3;\n" });
    const [{ system }, second, , last] = server.requests;
    expect(second.user).toMatch(/"path":"src\/tax\.js".*\n1:42\n/s);
    expect(last.user).toContain("There is no shell here");
    expect(system).toContain("You cannot run commands here.");
    expect(system).not.toMatch(/```sh|~words|&symbol|git branch|https:/);

    const onNode = await (await testEngine({ storage: database.storage })).workspace({
      name: "edge",
      files: unstorageFiles(createStorage()),
    });
    expect(JSON.parse(JSON.stringify(await onNode.log()))).toEqual(rows);
  });

  test("each format and dialect works, or says why not", async () => {
    const tree = {
      "a.json": '{"k":"from json"}',
      "a.yaml": "k: from yaml\n",
      "a.toml": 'k = "from toml"\n',
      "a.ini": "k = from ini\n",
      "a.xml": "<k>from xml</k>",
      "a.html": "<h1>Title</h1><p>from html",
      "a.csv": "k,n\nfrom csv,1\n",
      "a.pdf": PDF,
    };
    const cases = [
      ...["json", "yaml", "toml", "ini"].map((type) => [`READ (a.${type}) $.k`, 200, `from ${type}`]),
      ["READ (a.xml) //k", 200, "from xml"],
      ["READ (a.html) //p", 200, "from html"],
      ["READ (a.html#readable)", 404, "no channel"],
      ["READ (a.pdf)", 200, "Invoice"],
      ["FIND (*) *from c*", 200, "a.csv"],
      ["FIND (*) $.k", 200, "a.yaml"],
      ["READ (a.csv) $[0].k", 501, "no reader for CSV"],
      ["FIND (*) ~from", 501, "index"],
      ["FIND (*) &from", 501, "index"],
      ["READ (http://127.0.0.1/)", 501, "http"],
    ];
    const operations = cases.map(([heading]) => op(`${heading}`)).join("");
    const { rows } = await call({ url: (await hranaServer()).storage.url, tree, operations });
    expect(rows.map(({ status, body, problem }, at) => [cases[at][0], status, problem?.detail ?? body?.text])).toEqual(
      cases.map(([heading, status, text]) => [heading, status, expect.stringContaining(`${text}`)]),
    );
  });
});
