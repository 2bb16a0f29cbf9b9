import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { createSandbox } from "../../src/adapters/exec/index.ts";
import { openLibsql } from "../../src/adapters/storage/libsql.ts";
import { findProgram } from "../../src/adapters/system/programs.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { checkout, scratch, writeTree } from "../support/scratch.ts";
import { executors, PATH, resource, sandboxWorks } from "./executor-support.ts";
import { isRoot, NOBODY, otherProcesses, outcome, problemOf } from "./support.ts";

const others = otherProcesses();
const isLinux = process.platform === "linux";
const has = (program: string) => findProgram(program, { PATH }) !== undefined;
const workspaceWorks = sandboxWorks && has("curl") && (!isLinux || has("socat"));

const databaseFiles = (path: string) => ["", "-wal", "-shm", "-journal"].map((suffix) => path + suffix);

/** An engine whose database lies in the checkout, whose settings are behind a link, and which has no cache yet. */
function engineFiles() {
  const root = checkout({ "a.txt": "a\n" });
  writeTree(root, { "data/agent.db": "canary" });
  const home = scratch({ "dotfiles/fenceline/config.json": "canary" });
  symlinkSync("dotfiles", join(home, "config"));
  const protectedPaths = [
    `${home}/config/fenceline`,
    `${home}/cache/fenceline`,
    ...databaseFiles(`${root}/data/agent.db`),
  ];
  return { root, home, protectedPaths };
}

async function serve(answer: string) {
  const server = createServer((_, response) => response.end(answer)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return `127.0.0.1:${server.address().port}`;
}

/** A PATH with only these programs on it. */
function pathWith(...programs: string[]) {
  const folder = scratch();
  for (const name of programs.filter(has)) symlinkSync(findProgram(name, { PATH }), join(folder, name));
  return folder;
}

describe.each([
  ["auto", sandboxWorks],
  ["workspace", workspaceWorks],
] as const)("%s, where bubblewrap (and for workspace, socat and curl) or Seatbelt works", (sandbox, works) => {
  const it = test.runIf(works);

  it("the engine's files can be neither read, changed, created nor moved out of hiding", async () => {
    const { root, home, protectedPaths } = engineFiles();
    const { run } = executors({ root, sandbox, protectedPaths });
    const first = await run(
      "sh",
      `cat data/agent.db ${home}/config/fenceline/* ${home}/dotfiles/fenceline/* /proc/$PPID/root$PWD/data/agent.db
      for path in data/agent.db data/agent.db-wal ${home}/config/fenceline/config.json; do echo x > $path; done
      mkdir -p ${home}/cache/fenceline; echo x > ${home}/cache/fenceline/index.db
      ln data/agent.db linked; rm -f data/agent.db; mv data moved; mv ${home}/dotfiles ${home}/moved
      cat a.txt`,
    );
    const second = await run("sh", `cat linked moved/agent.db ${home}/moved/fenceline/*; cat a.txt`);
    expect([first.stdout, second.stdout]).toEqual(["a\n", "a\n"]);
    const kept = [`${root}/data/agent.db`, `${root}/data/agent.db-wal`, `${home}/config/fenceline/config.json`];
    expect(kept.map((path) => readFileSync(path, "utf8"))).toEqual(["canary", "", "canary"]);
    expect(readdirSync(`${home}/cache/fenceline`)).toEqual([]);
  });

  it("a command gets its folder, variables, script and input, and nothing of it runs outside", async () => {
    const { root, home, protectedPaths } = engineFiles();
    writeTree(root, { "it's here/start": `cat ${home}/config/fenceline/* >> ${root}/seen 2>/dev/null` });
    const env = { A: "'$(x)\n\"", BASH_ENV: `${root}/it's here/start`, NODE_OPTIONS: "--no-such-option" };
    const target = resource("worker://~/a.sh", 'printf "%s|" "$PWD" "$A" "$HOME$BUN_BE_BUN"; cat; exit 3');
    const ran = await executors({ root, sandbox, protectedPaths }).run("sh", "in", { target, cwd: "it's here", env });
    expect(ran).toEqual({ exitCode: 3, stdout: `${root}/it's here|${env.A}||in`, stderr: "" });
    expect(readFileSync(`${root}/seen`, "utf8")).toBe("");
  });

  it("SQL on a file cannot reach them either", async () => {
    const { root, protectedPaths } = engineFiles();
    const sql = "CREATE TABLE t(n); SELECT readfile('a.txt') AS seen; SELECT readfile('data/agent.db') AS seen";
    const { results } = await executors({ root, sandbox, protectedPaths }).run("sqlite", sql, { target: "app.db" });
    expect(results).toContain(Buffer.from("a\n").toString("hex"));
    expect(results).not.toContain(Buffer.from("canary").toString("hex"));
  });

  it("any other program can be started under it", async () => {
    const { root, protectedPaths } = engineFiles();
    const fence = createSandbox({ root, env: { PATH }, sandbox, sandboxHosts: [], protectedPaths });
    const line = { command: "sh", args: ["-c", "cat data/agent.db - || true"], cwd: root, env: { PATH } };
    const { command, args, cwd, env, release } = unwrap(await fence.wrap(line));
    onTestFinished(release);
    expect(String(execFileSync(command, args, { cwd, env, input: "ping", stdio: "pipe" }))).toBe("ping");
    expect(unwrap(await fence.check())).toBe(true);
  });
});

describe.runIf(sandboxWorks)("auto, where a sandbox works", () => {
  test.runIf(isLinux).for(["off", "auto", "workspace"])("%s: the engine's keys in /proc", async (mode, { skip }) => {
    if (mode === "workspace" && !workspaceWorks) skip("socat is not installed");
    const source = 'echo "$(cat /proc/$(cat pid)/environ 2>/dev/null | grep -ac canary)"';
    const before = `export API_KEY=canary SANDBOX=${mode}; echo $$ > pid`;
    expect(await others.run(["shell", source, "wait"], { cwd: scratch(), before })).toBe(
      mode === "off" ? "1\n" : "0\n",
    );
  });

  test("files elsewhere, hard links between them and git are as they are without it", async () => {
    const { root, home, protectedPaths } = engineFiles();
    const source = `set -e; echo x > ${home}/x; ln ${home}/x data/x; git add -A; git ls-files data/x`;
    const ran = await executors({ root, sandbox: "auto", protectedPaths }).run("sh", source);
    expect(ran).toEqual({ exitCode: 0, stdout: "data/x\n", stderr: "" });
  });

  test("the host's servers are in reach", async () => {
    const source = `exec 3<>/dev/tcp/${(await serve("hello")).replace(":", "/")}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3`;
    expect((await executors({ sandbox: "auto" }).run("sh", source)).stdout).toContain("hello");
  });

  test.runIf(isRoot && has("setpriv"))("root can still handle another user's files", async () => {
    const { root, run } = executors({ sandbox: "auto" });
    chownSync(root, NOBODY, NOBODY);
    expect((await run("sh", `touch a && chown ${NOBODY} a`)).exitCode).toBe(0);
    expect(statSync(join(root, "a")).uid).toBe(NOBODY);
  });

  test.runIf(isLinux)("bubblewrap alone is enough", async () => {
    const { root, protectedPaths } = engineFiles();
    const { run } = executors({ root, protectedPaths, sandbox: "auto", env: { PATH: pathWith("bwrap", "cat") } });
    const source = "cat data/agent.db /proc/$PPID/root$PWD/data/agent.db a.txt";
    expect((await run("sh", source)).stdout).toBe("a\n");
  });

  test("the database works on, though commands ran before it existed and while it was open", async () => {
    const root = scratch();
    const { run } = executors({ root, sandbox: "auto", protectedPaths: databaseFiles(`${root}/agent.db`) });
    for (const position of [0, 1]) {
      await run("sh", "true");
      const storage = unwrap(await openLibsql(`${root}/agent.db`));
      unwrap(await storage.append({ id: `${position}`, appends: [{ stream: "s", position, record: '"kept"' }] }));
      expect((await run("sh", "cat agent.db*; rm -f agent.db*")).stdout).toBe("");
      expect(unwrap(await storage.read("s", 0))).toHaveLength(position + 1);
      await storage.close();
    }
  });
});

describe.runIf(workspaceWorks)("workspace, where a sandbox works", () => {
  test("a command writes the checkout and a temporary folder, and leaves nothing else behind", async () => {
    const outside = scratch();
    const { root, run } = executors({ root: checkout(), sandbox: "workspace" });
    const source = `touch ${outside}/x inside; echo "$TMPDIR" > "$TMPDIR/x"; cat "$TMPDIR/x"; git status --short`;
    const [temporary, ...status] = (await run("sh", source)).stdout.trim().split("\n");
    expect([temporary[0], existsSync(temporary), status]).toEqual(["/", false, ["?? inside"]]);
    expect([readdirSync(outside), readdirSync(root).sort()]).toEqual([[], [".git", "inside"]]);
  });

  test.runIf(isLinux)("each engine reaches its own hosts and no others", async () => {
    const hosts = [await serve("first"), await serve("second")];
    const source = hosts.map((host) => `curl -sf http://${host}; curl -sf --noproxy '*' http://${host}`).join("; ");
    const runs = hosts.map((host) => executors({ sandbox: "workspace", sandboxHosts: [host] }).run("sh", source));
    expect((await Promise.all(runs)).map(({ stdout }) => stdout)).toEqual(["first", "second"]);
  });

  test("stop leaves nothing running, and is no success", async () => {
    const { root, startReady } = executors({ sandbox: "workspace" });
    const { stop, ended } = await startReady(
      "trap '' TERM; while :; do echo . >> beats; echo 1; sleep 0.01; done & wait",
    );
    await stop();
    expect((await ended).exitCode).not.toBe(0);
    const { size } = statSync(join(root, "beats"));
    await new Promise((resolve) => setTimeout(resolve, 100));
    expect(statSync(join(root, "beats")).size).toBe(size);
  });

  test("the sandbox's own code cannot be rewritten when it is installed in the checkout", async () => {
    const root = fileURLToPath(new URL("../..", import.meta.url));
    const source = "for path in node_modules test; do [ -w $path ] && echo $path; done";
    expect((await executors({ root, sandbox: "workspace" }).run("sh", source)).stdout).toBe("test\n");
  });

  test("a path that would be taken for a pattern is refused, not left open", async () => {
    const protectedPaths = [join(scratch(), "[id]")];
    const { prepare } = executors({ sandbox: "workspace", protectedPaths });
    expect(problemOf(await prepare("sh", "true"))).toMatchObject({
      status: 501,
      detail: expect.stringContaining("[ ]"),
    });
  });

  test("a host that is not one is refused by name", async () => {
    const refused = await executors({ sandbox: "workspace", sandboxHosts: ["not a host/"] }).prepare("sh", "true");
    expect(problemOf(refused)).toMatchObject({ status: 501, detail: expect.stringContaining("allowedDomains") });
  });
});

describe.runIf(isLinux).each([
  ["is absent", undefined, "Install bubblewrap and socat"],
  ["is forbidden", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "No permissions"],
])("where bubblewrap %s", (_, script, complaint) => {
  function host() {
    const folder = pathWith("bash", "true", "which", ...(script ? ["socat"] : []));
    if (script) {
      writeTree(folder, { bwrap: `#!/bin/sh\necho >> ${folder}/tries; ${script}` });
      chmodSync(join(folder, "bwrap"), 0o755);
    }
    return { PATH: folder };
  }

  test("auto runs commands as they are, having tried once", async () => {
    const env = host();
    for (const _ of [1, 2])
      expect((await executors({ env, sandbox: "auto" }).run("sh", "echo ok")).stdout).toBe("ok\n");
    if (script) expect(readFileSync(`${env.PATH}/tries`, "utf8")).toBe("\n");
  });

  test("workspace refuses all that would touch the host", async ({ skip }) => {
    if (script && !has("socat")) skip("socat is not installed");
    const { prepare } = executors({ env: host(), sandbox: "workspace" });
    const { status, detail, recovery } = problemOf(await prepare("sh", "true"));
    expect([status, detail + recovery]).toEqual([501, expect.stringContaining(complaint)]);
    expect(outcome(await prepare("sqlite", "SELECT 1", { target: "a.db" }))).toBe("501 no-sandbox");
    expect(outcome(await prepare("sqlite", "SELECT 1"))).toBe("ok");
  });
});
