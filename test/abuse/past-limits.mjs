// Gives the built engine input past each limit that the manual states: node past-limits.mjs FOLDER.
// It prints each answer as a line of JSON.
import { execFileSync } from "node:child_process";
import { mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { createEngine } from "fenceline";
import { parse } from "fenceline/parser";
import { createServer } from "fenceline/server";
import { scriptedModel } from "fenceline/testing";
import * as v from "valibot";

const [home] = process.argv.slice(2);
const [MIB, TOKEN] = [2 ** 20, "a-token-for-this-test"];
const root = join(home, "project");
const files = {
  "a.txt": `${"a".repeat(60)}!\n`,
  "huge.txt": "needle\n".repeat(2000),
  ".agents/skills/big/SKILL.md": "---\nname: big\ndescription: It has a large file.\n---\n",
  ".agents/skills/big/notes.md": " ".repeat(8 * MIB + 1),
  "many.txt": "a".repeat(1_000_001),
  "wide.json": `[${" ".repeat(16 * MIB)}]`,
  "wide.js": `let a;${" ".repeat(4 * MIB)}`,
};
for (const [path, content] of Object.entries(files)) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}
execFileSync("sh", ["-c", "git init -q && git add -A"], { cwd: root });
// The rest is a hole, and takes no room.
truncateSync(join(root, "huge.txt"), 1024 * MIB);

const tool = (run) => ({ description: "A tool.", input: v.object({}), effect: "pure", run });
const options = { storage: ":memory:", env: { PATH: process.env.PATH, HOME: home } };
const engine = await createEngine({
  ...options,
  model: scriptedModel(() => "Again."),
  tools: { flood: tool(() => "x".repeat(8 * MIB + 1)) },
  settings: { token: TOKEN },
});
const hasty = await createEngine({ ...options, settings: { matchTimeoutMs: 50 } });
const workspace = await engine.workspace({ root });
const { app, drain } = createServer(engine, { root, resume: false });

const fenced = (heading, body) => `\`\`\`${heading}\n${body === undefined ? "" : `${body}\n`}\`\`\`\n`;
async function perform(heading, body, place = workspace) {
  const rows = await place.do(fenced(heading, body));
  return rows.find(({ problem }) => problem)?.problem;
}
async function leftOut(heading) {
  const model = scriptedModel([fenced(heading), fenced("KILL", "done")]);
  const notices = [];
  for await (const { notice } of workspace.run("Search.", { model })) notices.push(notice);
  return { detail: notices.find((notice) => notice?.kind === "search_skipped")?.message };
}
const read = (text) => ({ detail: parse(text).diagnostics.at(0)?.message });

async function post(body) {
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", host: "localhost" };
  return (await app.request("http://localhost/agui", { method: "POST", headers, body, duplex: "half" })).json();
}
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
function postSelectors(list, count) {
  const plurnk = { policy: { capabilities: { [list]: times(count, () => ({ access: "observe" })) } } };
  const messages = [{ id: "m", role: "user", content: "Hello." }];
  return post(JSON.stringify({ threadId: "main", runId: "r", messages, forwardedProps: { plurnk } }));
}

const ending = async (starting) => (await (await starting).result).problem;
const passage = (index) => ({ "step/kind": "passage", "step/id": `p${index}`, prompt: "Say it." });
function flow(...steps) {
  const finish = { "step/kind": "finish", product: "p0" };
  return ending(engine.flow(workspace, { schema: "json-e-flow.v1", "flow/id": "f", steps: [...steps, finish] }, "."));
}
function room(terms, others = 1) {
  const participants = [{ role: "chair" }, ...times(others, (index) => ({ role: `voice-${index}` }))];
  const definition = { schema: "corpus-reasoning-room-policy.v1", "room/id": "r", participants, ...terms };
  return ending(engine.room(workspace, definition, "."));
}

const CASES = {
  "characters in a text": () => read("x".repeat(16_000_001)),
  "fence lines in a text": () => read("```\n".repeat(100_001)),
  "characters in a pattern": () => read(fenced("FIND (a.txt)", `/${"a".repeat(4097)}/`)),
  "brackets in an XPath": () => read(fenced("FIND (a.txt)", `//a${"[b".repeat(33)}${"]".repeat(33)}`)),
  "brackets in a JSONPath": () => read(fenced("FIND (a.txt)", `$${"[?@".repeat(33)}${"]".repeat(33)}`)),
  "functions in a JSONPath": () => read(fenced("FIND (a.txt)", `$[?${"length(".repeat(5)}@${")".repeat(5)}>1]`)),
  "a file to read": () => perform("READ (huge.txt)"),
  "a file to edit": () => perform("EDIT (huge.txt) <1>", "small"),
  "a file to search": () => leftOut("FIND (huge*) needle"),
  "characters in a glob": () => perform(`FIND (${"a*".repeat(2049)})`),
  "ways that a glob can match": () => perform(`FIND (*a${"?".repeat(80)})`),
  "time for a pattern": async () => perform("FIND (a.txt)", "/(a+)+b|(a+)+$/", await hasty.workspace({ root })),
  "matches in a text": () => perform("FIND (many.txt)", "/a/"),
  "text for a JSONPath": () => leftOut("FIND (*.json) $[0]"),
  "text for words": () => leftOut("FIND (*.json) ~needle"),
  "text for symbols": () => leftOut("FIND (*.js) &a"),
  "a command's variable": () => perform(`sh [{"env":{"A":"${"a".repeat(100_001)}"}}]`, "true"),
  "a skill's file": () => perform("READ (skill://big/notes.md)"),
  "a jq filter": () => perform("jq", "1".repeat(16_385)),
  "a tool's result": () => perform("flood", "{}"),
  "a tool's name": () => createEngine({ ...options, tools: { ["t".repeat(65)]: tool(() => "") } }),
  "a worker's name": () => workspace.fork({ name: "w".repeat(64) }),
  "steps in a flow": () => flow(...times(256, passage)),
  "steps that a flow takes": () =>
    flow(passage(0), ...times(200, (index) => ({ "step/kind": "render", "step/id": `r${index}`, value: 1 })), {
      "step/kind": "repeat",
      from: "r0",
      times: 6,
    }),
  "participants in a room": () => room({}, 16),
  "rounds in a room": () => room({ "rounds/max": 65 }),
  "the life of a room": () => room({ "expires-after-ms": 30 * 86_400_000 + 1 }),
  "an endless request": () => post(new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(MIB)) })),
  "nesting in a request": () => post(`{"state":${"[".repeat(100_000)}${"]".repeat(100_000)}}`),
  "selectors in `only`": () => postSelectors("only", 17),
  "selectors in `deny`": () => postSelectors("deny", 65),
};

for (const [limit, attempt] of Object.entries(CASES)) {
  const problem = await Promise.resolve()
    .then(attempt)
    .catch((error) => error.problem ?? Promise.reject(error));
  console.log(JSON.stringify([limit, [problem?.status, problem?.detail].join(" ").trim()]));
}
await drain();
await Promise.all([engine.close(), hasty.close()]);
