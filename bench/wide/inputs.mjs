// Makes the checkouts and the databases. A place has a `root`, a `storage` and the `name` of its workspace.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { createEngine, generateKeys, signerOf } from "../../dist/node.js";
import { ANSWER, flowOf, modelOf, op, times } from "./scripts.mjs";

const WORDS = "berth cargo tide pilot manifest crane draught quay tariff ballast hold wharf convoy beacon".split(" ");
const word = (n) => WORDS[(Math.imul(n, 0x9e3779b1) >>> 8) % WORDS.length];

/** `functions` of five lines each. */
export const source = (functions, seed = 0) =>
  times(functions, (at) => {
    const n = at + seed;
    return `/** Settles the ${word(n)} against its ${word(n + 3)}. */\nexport function ${word(n)}${n}(load: number) {\n  return levy(load * ${n % 89}, "${word(n + 7)}");\n}\n\n`;
  }).join("");

const entry = (n) => ({ id: n, port: word(n), tonnes: (n * 37) % 1000 });
export const json = (count) => JSON.stringify({ calls: times(count, entry) }, null, 2);
export const xml = (count) =>
  `<calls>\n${times(count, entry)
    .map(({ id, port, tonnes }) => `  <call id="${id}"><port>${port}</port><tonnes>${tonnes}</tonnes></call>\n`)
    .join("")}</calls>\n`;

export function writeFiles({ root }, files) {
  for (const [path, text] of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  execFileSync("git", ["add", "-A"], { cwd: root });
}

/** A CSV file with some characters outside Latin-1, which make a text take twice the memory. */
export function writeLedger(place, megabytes) {
  const row = (n) => `${n},${word(n)},${word(n + 1)} ${word(n + 5)},Gdańsk,${(n * 7919) % 100_000}.00 €,cleared\n`;
  for (let [rows, bytes] = [0, 0]; bytes < megabytes * 1e6; ) {
    const block = Buffer.from(times(1000, () => row(++rows)).join(""));
    appendFileSync(join(place.root, "ledger.csv"), block);
    bytes += block.length;
  }
  writeFiles(place, [["note.txt", "A note.\n"]]);
}

export const treePath = (n) =>
  `services/${word(n >> 9)}-${n >> 9}/src/${word(n >> 5)}${(n >> 5) % 16}/${word(n)}-${n}.${["ts", "go", "md", "json"][n % 4]}`;

/** It is committed, or `git status` would list every file. */
export function writeTree(place, count) {
  writeFiles(
    place,
    times(count, (n) => [treePath(n), `${word(n)}\n`]),
  );
  const as = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"];
  execFileSync("git", [...as, "commit", "-qm", "Start"], { cwd: place.root });
}

export async function withEngine({ storage, home }, work) {
  const engine = await createEngine({ storage, env: { PATH: process.env.PATH, HOME: home } });
  await work(engine);
  await engine.close();
}

async function runTurns(workspace, turns, say) {
  let turn = 0;
  const model = modelOf(() => (++turn < turns ? say(turn) : ANSWER), { contextWindow: 32_000 });
  const { status, problem } = await workspace.run("Audit the levies.", { model, proposals: "accept" }).result;
  if (status !== 200) throw new Error(problem?.detail);
}

export const reading = (n) => op(`READ (levy.ts) <${(n % 900) + 1},${(n % 900) + 25}>`);
export const writeLevy = (place) => writeFiles(place, [["levy.ts", source(200)]]);

/** Loops of 100 turns that read, and now and then take a note. Each loop first kills the rows of the last. */
export function writeHistory(place, turns) {
  writeLevy(place);
  return withEngine(place, async (engine) => {
    const workspace = await engine.workspace({ root: place.root, name: place.name });
    for (let loop = 0; loop < turns / 100; loop++) {
      const extra = (n) =>
        n === 1 && loop > 0 ? op(`KILL (log:///${loop})`) : n % 7 === 0 ? op("NOTE", `The ${word(n)} is right.`) : "";
      await runTurns(workspace, 100, (n) => reading(loop * 100 + n) + extra(n));
    }
  });
}

export function writeWorkspaces(place, count) {
  writeLevy(place);
  return withEngine(place, async (engine) => {
    for (let n = 1; n <= count; n++)
      await runTurns(await engine.workspace({ root: place.root, name: n === 1 ? place.name : `job-${n}` }), 2, reading);
  });
}

async function governing(engine) {
  const [policy, signer] = [await engine.policy(), await signerOf(await generateKeys())];
  const operator = policy.operator(signer);
  await operator.enrol();
  return { policy, signer, operator };
}

/** A fifth of the facts are derived sets that stay in force. The rest revise one envelope. */
export function writeDeclarations(place, facts) {
  writeLevy(place);
  return withEngine(place, async (engine) => {
    const { operator } = await governing(engine);
    const components = [{ "capability/id": "access:observe" }];
    for (let n = 1; n <= facts; n++) {
      if (n % 5 === 0) await operator.derive({ "capability/id": `~set-${n}`, components });
      else await operator.envelope({ maxTurns: 1000 + n });
    }
  });
}

/** A package chooses the model, so each passage of a flow records a decision. */
export async function writeDecisions(place, decisions) {
  const table = readFileSync(new URL("../../examples/policy/local-first/models.json", import.meta.url));
  await withEngine(place, async (engine) => {
    const { policy, signer, operator } = await governing(engine);
    const { digest } = await policy.install(await policy.pack({ "models.json": table }, signer, { name: "routing" }));
    await operator.activate(await policy.plan(digest));
    const [workspace, model] = [await engine.workspace({ root: place.root }), modelOf(() => "A draft.")];
    for (let made = 0; made < decisions; made += 250) {
      const { status, problem } = await (await engine.flow(workspace, flowOf(250, "call"), "Go.", { model })).result;
      if (status !== 200) throw new Error(problem?.detail);
    }
  });
}
