import { createEngine, type Ports, type Proposal } from "fenceline/core";
import { memoryStorage, scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { builtinExecutors } from "../../src/adapters/exec/index.ts";
import { openDiskFiles } from "../../src/adapters/files/disk.ts";
import { system } from "../../src/adapters/system/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { deferred } from "../../src/core/contracts/waiting.ts";
import { scratch } from "../support/scratch.ts";
import { END, filesIn, finish, reply, START } from "./scenario.mjs";

const never = () => new Promise<never>(() => {});

/** A process that dies at the `fatal`th point before or after a commit or an effect. From then on it does nothing. */
function mortal(root: string, storage: Ports["storage"], fatal: number, clockOffset: number) {
  const { promise: death, resolve: die } = deferred<undefined>();
  const life = { points: 0, dead: false, death };
  const point = async () => {
    life.dead ||= ++life.points === fatal;
    if (life.dead) die(undefined);
    if (life.dead) await never();
  };
  const dying =
    (call) =>
    async (...args) => {
      await point();
      const result = await call(...args);
      await point();
      return result;
    };
  const living =
    (call) =>
    (...args) =>
      life.dead ? never() : call(...args);

  const { files } = unwrap(openDiskFiles(root));
  const options = {
    root,
    files,
    env: process.env,
    secrets: [],
    envAllow: ["PATH"],
    killGraceMs: 100,
    sandboxHosts: [],
    protectedPaths: [],
  };
  const [sh] = builtinExecutors({ ...options, sandbox: "off", workerUrl: new URL("file:///unused") });
  const prepare: typeof sh.prepare = async (call) => {
    const prepared = unwrap(await sh.prepare(call));
    return { ok: true, value: { ...prepared, start: dying(prepared.start) } };
  };
  const none = async () => undefined;
  const ports: Ports = {
    storage: {
      ...storage,
      append: dying(storage.append),
      acquire: living(storage.acquire),
      release: living(storage.release),
      close: none,
    },
    system: {
      ...system,
      now: () => system.now() + clockOffset,
      after: (ms, callback) => system.after(ms, living(callback), { idle: true }),
    },
    formats: { project: none, readable: none, parseIssues: none, summary: () => undefined },
    openDisk: () => ({ ok: true, value: { path: root, files: { ...files, write: dying(files.write) } } }),
    openSearch: () => ({ locate: never, find: never, close: none }),
    openKit: () => ({ executors: [{ ...sh, prepare }], tools: [], connectors: [], families: [] }),
  };
  return { life, engine: createEngine({ ports, model: scriptedModel(reply), settings: { include: ["**"] } }) };
}

test("a crash before or after any commit or effect resumes to the same files", async () => {
  let fatal = 1;
  for (; ; fatal++) {
    const [root, storage, asked] = [scratch(START), memoryStorage(), [] as Proposal[]];
    const first = mortal(root, storage, fatal, 0);
    const survived = await Promise.race([
      finish(first.engine, root, (proposal) => asked.push(proposal)),
      first.life.death,
    ]);
    if (survived) break;

    // Its clock is past the dead one's lease, so there is nothing to wait out.
    const { engine } = mortal(root, storage, Infinity, 60_000);
    const result = await finish(engine, root, (proposal) => asked.push(proposal));
    expect({ fatal, ...result }).toMatchObject({ fatal, status: 200, content: "main is done" });
    expect({ fatal, ...filesIn(root) }).toEqual({ fatal, ...END });

    // An effect that is asked about twice is asked about under one id, and no operation has failed.
    const effects = asked
      .filter(({ command }) => !command?.startsWith("["))
      .map(({ id, diff, command }) => [diff ?? command, id]);
    expect(new Set(effects.map(String)).size).toBe(new Map(effects).size);
    const workspace = await engine.workspace({ name: "job" });
    const rows = [...(await workspace.log()), ...(await workspace.log("child"))];
    expect({ fatal, failed: rows.filter(({ problem }) => problem && !problem.type.endsWith("interrupted")) }).toEqual({
      fatal,
      failed: [],
    });
    expect(rows.filter(({ body }) => body?.text === "child is done").map(({ op }) => op)).toEqual(["SEND", "KILL"]);
    await engine.close();
  }
  expect(fatal).toBeGreaterThan(60);
});
