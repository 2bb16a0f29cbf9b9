// Installs the package as a stranger would, from a tarball and from a git URL, and uses it on every runtime.
// Bun and Deno come from the PATH. The git URL gives what is committed.
//   node scripts/check-package.mjs [tarball|git]
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import ts from "typescript";

const MAX_INSTALL_MIB = 121;
const TOOLS = ["publint@0.3.25", "@arethetypeswrong/cli@0.18.5", "node@latest"];

const CHECKOUT = fileURLToPath(new URL("..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "fenceline-package-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const tool = (name) => join(scratch, "tools/node_modules/.bin", name);
const RUNTIMES = {
  node: [process.execPath],
  "newest node": [tool("node")],
  bun: ["bun", "--no-env-file", "--config=/dev/null"],
  deno: ["deno", "run", "-A", "--no-config", "--node-modules-dir=manual"],
};

async function run([program, ...args], options) {
  const { stdout } = await promisify(execFile)(program, args, { timeout: 600_000, ...options }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout?.slice(-1500)}`);
  });
  return stdout;
}

/** A failed check does not stop the others. */
async function check(name, work) {
  const began = performance.now();
  try {
    const remark = await work();
    console.log(`ok    ${name}${remark ? `: ${remark}` : ""} (${Math.round((performance.now() - began) / 1000)} s)`);
  } catch (error) {
    console.log(`FAIL  ${name}\n${error.message}`);
    process.exitCode = 1;
  }
}

async function install(name, packages) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), '{ "private": true, "type": "module" }');
  await run(["npm", "install", "--no-audit", "--no-fund", "--engine-strict", ...packages], { cwd });
  return cwd;
}

/** A home, a database and a copy of the example project, for one job. */
async function freshPlace(cwd) {
  const home = mkdtempSync(join(scratch, "home-"));
  const root = join(home, "shop");
  const env = { PATH: process.env.PATH, HOME: home, FENCELINE_OPERATOR_PASSPHRASE: "for this check alone" };
  cpSync(join(CHECKOUT, "examples/shop"), root, { recursive: true });
  await run(["git", "init", "-q"], { cwd: root, env });
  await run(["git", "add", "."], { cwd: root, env });
  return { root, database: join(home, "agent.db"), options: { cwd, env, timeout: 120_000 } };
}

/** What a run of .ci/consumer/recording.json must have shown. */
function judge(output, root) {
  const lines = output.trim().split("\n");
  const events = lines.map((line) => JSON.parse(line));
  const rows = events.flatMap(({ row }) => (row && row.turn > 1 ? [row] : []));
  const rowOf = (op) => rows.find((row) => row.op === op);
  const printedBy = (executor) => rows.find(({ operands }) => operands?.[0].startsWith(`${executor}://`))?.body?.text;
  assert.match(rowOf("FIND").body.text, /src\/cart\.js/);
  assert.ok(rowOf("EDIT").facts.parseIssues, "The receipt has no count of syntax errors.");
  assert.equal(readFileSync(join(root, "broken.py"), "utf8").trim(), "def broken(:");
  assert.equal(rowOf("WORK").problem.code, "limit/exceeded");
  assert.deepEqual(["jq", "sqlite", "sh"].map(printedBy), ["42", '{"n":48}', "54"]);
  assert.equal(events.at(-1).result.content, "All is in place.");
}

async function useLibrary(launch, app) {
  const { root, database, options } = await freshPlace(app);
  judge(await run([...launch, "library.mjs", root, database], options), root);
}

async function useCommandLine(command, app) {
  const { root, options } = await freshPlace(app);
  const fenceline = (...args) => run([...command, ...args], options);
  await fenceline("policy", "init");
  await fenceline("policy", "activate", "./policy", "--yes");
  const terms = ["--root", root, "--replay", "recording.json", "--approve", "accept", "--json"];
  judge(await fenceline("run", "Use everything.", ...terms), root);

  const [program, ...args] = [...command, "serve", "--root", root, "--port", "0"];
  const server = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(server, "exit");
  try {
    const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
    const get = async (path) => (await fetch(JSON.parse(line).url + path)).text();
    assert.match(await get("/"), /<title>Fenceline/);
    assert.match(await get("/console.js"), /agui/);
  } finally {
    server.kill();
    await exited;
  }
}

async function weigh(app) {
  const mib = Number.parseInt(await run(["du", "-sk", "node_modules"], { cwd: app }), 10) / 1024;
  assert.ok(mib < MAX_INSTALL_MIB, `The install takes ${mib} MiB.`);
  return `${mib.toFixed(1)} MiB`;
}

/** The package asks for just what it uses, and runs nothing when it is installed from a tarball. */
function checkManifest(app) {
  const dist = join(app, "node_modules/fenceline/dist");
  const files = readdirSync(dist).filter((name) => /\.(js|ts)$/.test(name));
  const used = files.flatMap((name) => {
    const text = readFileSync(join(dist, name), "utf8");
    const resolved = [...text.matchAll(/import\.meta\.url\)\.resolve\(["`]([@\w][^"`]+)/g)].map(([, path]) => path);
    return [...ts.preProcessFile(text).importedFiles.map(({ fileName }) => fileName), ...resolved];
  });
  const names = used.filter((path) => !/^(\.|node:)/.test(path)).map((path) => /^(@[^/]+\/)?[^/]+/.exec(path)[0]);
  const required = [...new Set(names)].filter((name) => !(name in manifest.peerDependencies));
  assert.deepEqual(required.sort(), Object.keys(manifest.dependencies).sort());
  const onInstall = Object.keys(manifest.scripts).filter((name) => /^(pre|post)?(install|prepare)$/.test(name));
  assert.deepEqual(onInstall, ["prepare"]);
}

async function compile(app, [module, moduleResolution]) {
  const compilerOptions = { strict: true, noEmit: true, target: "es2022", module, moduleResolution, types: [] };
  writeFileSync(join(app, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["app.ts"] }));
  await run([join(CHECKOUT, "node_modules/.bin/tsc")], { cwd: app });
}

async function useEverywhere(source, app) {
  cpSync(join(CHECKOUT, ".ci/consumer"), app, { recursive: true });
  await check(`${source}: size`, () => weigh(app));
  await tools;
  for (const [name, launch] of Object.entries(RUNTIMES)) {
    const cli =
      name === "node" ? [join(app, "node_modules/.bin/fenceline")] : [...launch, "node_modules/fenceline/dist/cli.js"];
    const [version] = /\d+\.\d+\.\d+/.exec(await run([launch[0], "--version"]));
    await check(`${source}: library on ${name} ${version}`, () => useLibrary(launch, app));
    await check(`${source}: command line on ${name} ${version}`, () => useCommandLine(cli, app));
  }
}

const SOURCES = {
  async tarball() {
    await run(["npm", "pack", "--pack-destination", scratch], { cwd: CHECKOUT });
    const tarball = join(scratch, `${manifest.name}-${manifest.version}.tgz`);
    const app = await install("tarball", [tarball]);
    await useEverywhere("tarball", app);
    await check("dependencies and scripts", () => checkManifest(app));
    await check("publint", async () => void (await run([tool("publint"), "--strict", tarball])));
    await check("are the types wrong", async () => void (await run([tool("attw"), "--profile", "esm-only", tarball])));
    await check("types under nodenext", () => compile(app, ["nodenext", "nodenext"]));
    await check("types under bundler", () => compile(app, ["esnext", "bundler"]));
  },
  git: async () => useEverywhere("git", await install("git", [`git+${pathToFileURL(CHECKOUT)}`])),
};

const tools = install("tools", TOOLS);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SOURCES);
await Promise.all(chosen.map((source) => check(`${source}, in all`, SOURCES[source])));
