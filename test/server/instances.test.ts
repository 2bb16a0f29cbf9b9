import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { scriptedModel } from "fenceline/testing";
import { expect, onTestFinished, test } from "vitest";
import { user } from "../support/cli.ts";
import { answer, op, testEngine } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, scratch } from "../support/scratch.ts";
import { decide, eventually, gate, hosted, onModel, PLAIN, problem, rowsOf, saying, served } from "./support.ts";

const SLEEP = op("sh", "sleep 60") + op("WAIT");
const logged = (logs, fields) => eventually(() => expect(logs).toContainEqual(expect.objectContaining(fields)));

/** A loopback address, and what answers there once it is known. */
async function address() {
  const place = { fetch: undefined, url: "", requests: [] };
  const fetch = (request) => place.requests.push(new URL(request.url).pathname) && place.fetch(request);
  const listener = createServer(getRequestListener(fetch, { overrideGlobalObjects: false }));
  await new Promise((resolve) => listener.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void listener.close().closeAllConnections());
  return Object.assign(place, { url: `http://127.0.0.1:${listener.address().port}` });
}

/** Two instances on one database and one checkout. */
async function pair(script, { second = {}, authenticate = undefined } = {}) {
  const [storage, root] = [join(scratch(), "db"), scratch({ "a.txt": "one\n" })];
  const instance = async (own) => {
    const place = await address();
    const settings = { publicUrl: place.url, leaseMs: 600, proposals: "accept", allowRoots: [root], ...own };
    const server = await hosted(script, { storage, settings, server: { root, authenticate } });
    return { ...server, place: Object.assign(place, { fetch: server.app.fetch }) };
  };
  return [await instance({}), await instance(second)];
}

test("a request that reaches the wrong instance is passed to the holder, still confined", async () => {
  const authenticate = ({ req }) => req.header("x-user") && { owner: req.header("x-user") };
  const held = gate();
  const [a, b] = await pair(() => held.opened.then(() => op("NOTE", "n") + answer("From a.")), { authenticate });
  const [atA, atB] = [a, b].map(({ as }) => as({ "x-user": "zoë" }));
  await atA.act("loop.inject", { prompt: "Go." });

  expect(await atB.act("worker.skills.discover", { source: "." })).toEqual(problem(403, "wider-policy"));
  expect(await atB.raw(saying("More.", { maxTurns: 1 }))).toEqual(problem(409, "other-terms"));
  const { result, events } = await atB.thread().run({ onEvent: held.open });
  expect([result, rowsOf(events).at(-1).op, b.model.packets]).toEqual(["From a.", "KILL", []]);
  await logged(b.logs, { owner: "zoë", forwardedTo: a.place.url, ended: "finished" });
  await logged(a.logs, { owner: "zoë", action: "worker.skills.discover" });
});

test("an instance that stops does not cancel the loops that it was passing on", async () => {
  const held = gate();
  const [a, b] = await pair(() => held.opened.then(() => answer()), { second: { drainMs: 0 } });
  await a.act("loop.inject", { prompt: "Go." });
  const { last } = await b.thread().run({ cancelOnDisconnect: true, onEvent: () => void b.drain() });
  expect(last.code).toBe("urn:fenceline:draining");
  await logged(a.logs, { ended: "hung up" });
  held.open();
  expect((await a.thread().run()).result).toBe("done");
});

test("hanging up on a passed request reaches the holder", async () => {
  const [a, b] = await pair(() => SLEEP);
  await a.act("loop.inject", { prompt: "Go." });
  const { agent, run } = b.thread();
  await run({ cancelOnDisconnect: true, onEvent: ({ type }) => type === "TOOL_CALL_RESULT" && agent.abortRun() });
  await logged(a.logs, { event: "run", status: 499 });
});

test("a request is passed on once at most, and a holder's failure is a Problem", async () => {
  const [a, b] = await pair(() => SLEEP);
  await a.act("loop.inject", { prompt: "Go." });
  // The holder's address leads back to the instance that is asking.
  a.place.fetch = b.app.fetch;
  const refusal = await b.raw(saying("More."));
  expect([refusal, a.place.requests]).toEqual([problem(409, "busy"), ["/ready", "/agui"]]);
  expect(JSON.stringify(refusal)).not.toContain(a.place.url);

  const answering = (response) => (request) => (request.method === "GET" ? new Response() : response);
  a.place.fetch = answering(new Response('data: {"type":"RUN_STARTED"}\n\ndata: {"type":"CUS'));
  expect((await b.raw({})).map(({ type, code }) => code ?? type)).toEqual(["RUN_STARTED", "urn:fenceline:holder-lost"]);
  a.place.fetch = answering(Response.redirect(`${b.place.url}/agui`, 307));
  expect([await b.raw({}), b.place.requests]).toEqual([problem(502, "holder-refused"), []]);
});

test("instances with different tokens say so", async () => {
  const [a, b] = await pair(() => SLEEP, { second: { token: "another" } });
  await a.act("loop.inject", { prompt: "Go." });
  expect(await b.as({ authorization: "Bearer another" }).raw({})).toEqual(problem(502, "holder-refused"));
});

test("a server resumes only the workspaces that a server made, under its own roots, and leaves waiting ones be", async () => {
  const [storage, root, elsewhere] = [join(scratch(), "db"), scratch({ "a.txt": "one\n" }), scratch()];
  const script = ({ user }) => (user.includes("Task asking") ? op("EDIT (a.txt) <1>", "two") : SLEEP);
  const engine = await testEngine({ storage, model: scriptedModel(script), settings: PLAIN });
  const labels = { createdBy: "server" };
  for (const options of [
    { name: "ours", root, labels },
    { name: "library", root },
    { name: "far", root: elsewhere, labels },
  ])
    await (await engine.workspace(options)).run(`Task ${options.name}`, { proposals: "accept" }).started;
  await (await engine.workspace({ name: "asking", root, labels })).run("Task asking").result;
  await engine.close();

  const { logs, model, raw } = await hosted(() => answer(), { storage, settings: { leaseMs: 400 }, server: { root } });
  await logged(logs, { event: "run", status: 200 });
  expect((await raw({ forwardedProps: { plurnk: { workspace: "library", mode: "sync" } } })).at(-1).type).toBe(
    "RUN_FINISHED",
  );
  expect(logs.filter(({ event }) => event.includes("resumed"))).toMatchObject([
    { event: "resumed", workspace: "ours" },
  ]);
  expect(model.packets.filter(({ user }) => !user.includes("Task ours"))).toEqual([]);
});

test("a loop that is parked on its provider waits for a client, and sync does not wake it", async () => {
  const provider = await modelServer({
    replies: [{ status: 429, body: { error: { code: "insufficient_quota", message: "Spent." } } }, answer()],
  });
  const { thread } = await hosted([], { model: { name: "m", baseUrl: provider.url, contextWindow: 100_000 } });
  const { say, run } = thread();
  for (const { events, last } of [await say("Go."), await run({ mode: "sync" })])
    expect([events.at(-2).name, last.type, provider.requests.length]).toEqual(["plurnk.parked", "RUN_ERROR", 1]);
  expect((await run()).result).toBe("done");
});

test("when an instance is killed another takes over: no command runs twice, and approvals keep their ids", async () => {
  const root = checkout({ "a.txt": "one\n" });
  const append = (file) => op("sh", `echo x >> ${file}`);
  const provider = await modelServer({
    replies: ({ user }) => {
      if (user.includes("Task long"))
        return user.includes("interrupted") ? answer("Cut short.") : op("sh", "echo x >> n; sleep 60") + op("WAIT");
      if (!user.includes("Task pair")) return user.includes(">> child") ? answer("Helped.") : append("child");
      return user.includes("Helped.") ? answer("Both.") : op("WAIT");
    },
  });
  const who = user(root);
  const flags = [...onModel(provider), "--approve", "accept", "--set", "leaseMs=1000"];
  const storage = join(scratch(), "db");

  // A parent and its child are each left waiting for an approval.
  const model = scriptedModel(({ user }) =>
    user.includes("Task pair") ? op("WORK (worker://helper)", "Help.") + append("parent") : append("child"),
  );
  const engine = await testEngine({
    storage,
    settings: { sandbox: "off" },
    model: { ...model, provider: "custom", model: "scripted" },
  });
  const paused = (await engine.workspace({ name: "pair", root, labels: { createdBy: "server" } })).run("Task pair");
  const ids = [];
  for await (const event of paused) if (event.type === "proposal" && ids.push({ id: `prop:${event.id}` }) === 2) break;
  await paused.result;
  await engine.close();

  const [first, second] = await Promise.all([0, 1].map(() => served(who, [...flags, "--db", storage])));
  await first.act("loop.inject", { prompt: "Task long" });
  await eventually(() => expect(readFileSync(join(root, "n"), "utf8")).toBe("x\n"));
  first.child.kill("SIGKILL");
  await eventually(() => expect(second.logs()).toContainEqual(expect.objectContaining({ event: "run", status: 200 })));
  const { run, say } = second.thread();
  const { result, events } = await run();
  expect(result).toBe("Cut short.");
  expect(rowsOf(events)).toContainEqual(expect.objectContaining({ problem: problem(500, "interrupted") }));
  expect((await say("And now?")).last.type).toBe("RUN_FINISHED");

  for (const interrupt of ids.reverse()) {
    const input = { resume: [decide(interrupt, "accept")], forwardedProps: { plurnk: { workspace: "pair" } } };
    expect((await second.raw(input)).at(-1).type).toBe("RUN_FINISHED");
    expect(await second.raw(input)).toEqual(problem(409, "stale-resume"));
  }
  expect(["n", "parent", "child"].map((file) => readFileSync(join(root, file), "utf8"))).toEqual(["x\n", "x\n", "x\n"]);
});
