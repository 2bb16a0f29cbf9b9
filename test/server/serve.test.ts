import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { serve } from "../../src/adapters/cli/commands/serve.ts";
import { LAUNCH_IN_PROJECT, user } from "../support/cli.ts";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { checkout, scratch } from "../support/scratch.ts";
import {
  clientOf,
  decide,
  eventually,
  gate,
  named,
  onModel,
  problem,
  rowsOf,
  saying,
  served,
  TOKEN,
} from "./support.ts";

const EXAMPLE = fileURLToPath(new URL("../../examples/server.mjs", import.meta.url));

/** The status line that a request written out by hand gets. `fetch` would not send a Host of our choosing. */
async function statusOf(url: string, head: string) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(`${head}\r\nContent-Length: 10\r\n\r\n`);
  for await (const chunk of socket) return Number(String(chunk).split(" ")[1]);
}

test("the official client, given only the token, runs a task, answers an interrupt and cancels", async () => {
  const root = checkout({ "a.txt": "one\n" });
  const provider = await modelServer({
    replies: [
      { text: "```EDIT (a.t", reasoning: "Broken off", fault: "error" },
      { text: op("EDIT (a.txt) <1>", "two"), reasoning: "Edit it." },
      answer("Changed."),
      op("sh", "env; sleep 60") + op("WAIT"),
    ],
  });
  const who = user(root);
  const settings = ["providerBackoffMs=1", "envAllow=*", "heartbeatMs=20"].flatMap((setting) => ["--set", setting]);
  const server = await served(who, [...onModel(provider), ...settings], {});
  const { token, url, listening } = server;
  expect(statSync(listening.tokenFile).mode & 0o777).toBe(0o600);
  const { agent, say, run } = server.thread(crypto.randomUUID());

  const { interrupts } = await say("Change the secret word.");
  expect(agent.messages.filter(({ role }) => role === "reasoning").map(({ content }) => content)).toEqual([
    "Broken off",
    "Edit it.",
  ]);
  expect((await run({ resume: [decide(interrupts[0], "accept")] })).result).toBe("Changed.");
  expect(readFileSync(join(root, "a.txt"), "utf8")).toBe("two\n");

  const command = (await say("Now wait.")).interrupts[0];
  const printing = gate();
  const cancelling = printing.opened.then(() => server.thread(agent.threadId).run({ action: { kind: "loop.cancel" } }));
  const onEvent = ({ name }) => name === "plurnk.stream" && printing.open();
  const { last, events } = await run({ resume: [decide(command, "accept")], onEvent });
  expect((await cancelling).result).toEqual({ kind: "loop.cancel", ok: true, result: { cancelled: true } });
  expect(last).toMatchObject({ type: "RUN_ERROR", code: "urn:fenceline:cancelled" });
  expect(named(events, "terminated")).toMatchObject([{ status: 499 }]);

  const post = "POST /agui HTTP/1.1\r\nContent-Type: text/plain";
  const bearer = `Authorization: Bearer ${token}`;
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await statusOf(url, `${post}\r\nHost: localhost`)).toBe(401);
  expect(await statusOf(url, `${post}\r\nHost: localhost\r\nOrigin: http://other.test\r\n${bearer}`)).toBe(403);
  expect(await statusOf(url, `${post}\r\nHost: other.test\r\n${bearer}`)).toBe(403);

  const db = join(scratch(), "second.db");
  const second = await who.fenceline(["serve", "--port", new URL(url).port, "--db", db]);
  expect([second.code, second.stderr, existsSync(db)]).toEqual([1, expect.stringContaining("EADDRINUSE"), false]);

  process.kill(server.child.pid, "SIGTERM");
  expect((await server.exited).code).toBe(0);
  expect([server.seen.stdout.includes(token), existsSync(listening.tokenFile)]).toEqual([false, false]);
  expect(server.seen.stdout).not.toMatch(/secret word|Changed|sleep/);
  expect(
    server
      .logs()
      .filter(({ event }) => event === "run")
      .map(({ status }) => status),
  ).toEqual([202, 200, 202, 499]);
});

test("a given token is in no command's environment, log line or database file; a quiet stream has heartbeats", async () => {
  const [who, data] = [user(checkout()), scratch()];
  const flags = ["--set", "envAllow=*", "--set", "heartbeatMs=20", "--db", join(data, "db")];
  const server = await served(who, flags, { FENCELINE_TOKEN: TOKEN, COPY: TOKEN, OTHER: "passes" });
  const action = { kind: "op.exec", command: "env; sleep 0.2" };
  const text = await (await server.post({ forwardedProps: { plurnk: { action } } })).text();
  expect(text).toContain("OTHER=passes");
  expect(text).toContain("\n\n:\n\n");
  const stored = readdirSync(data).map((file) => readFileSync(join(data, file), "latin1"));
  expect([text, server.seen.stdout, ...stored].join()).not.toContain(TOKEN);
});

test("over a real socket, a body of unstated length is bounded, and hanging up is noticed", async () => {
  const provider = await modelServer({ replies: [{ text: "```", fault: "hang" }] });
  const server = await served(user(checkout()), [...onModel(provider), "--set", "maxRequestBytes=2000"]);
  const inPieces = (input) => {
    const body = new Response(JSON.stringify({ threadId: "main", runId: "run", ...input })).body.pipeThrough(
      new TransformStream(),
    );
    return server.post({}, { body, duplex: "half" });
  };
  expect(await (await inPieces(saying("", { action: { kind: "ping" } }))).text()).toContain('"ok":true');
  expect(await (await inPieces(saying("x".repeat(3000)))).json()).toEqual(problem(413, "body-too-large"));

  const { agent, say } = server.thread();
  await say("Go.", { cancelOnDisconnect: true, onEvent: ({ name }) => name === "plurnk.text" && agent.abortRun() });
  await eventually(() => expect(server.logs()).toContainEqual(expect.objectContaining({ event: "run", status: 499 })));
});

test("serve does not start wider than loopback, or beside other instances, without a given token", async () => {
  // The port is taken, so nothing could listen even if the refusal were missing.
  const { origin } = await modelServer({ replies: [] });
  const cases = [
    [["--host", "0.0.0.0"], "needs a token of your own"],
    [["--set", `publicUrl=${origin}`], "must share a token"],
  ];
  const who = user(scratch());
  const outcomes = await Promise.all(
    cases.map(([flags]) => who.fenceline(["serve", "--port", new URL(origin).port, ...flags])),
  );
  expect(outcomes).toEqual(cases.map(([, cause]) => ({ code: 2, stdout: "", stderr: expect.stringContaining(cause) })));
});

test("until its storage is open the server answers 503, and if that fails it stops", async () => {
  const [opening, asked] = [gate(), gate()];
  const free = createServer().listen(0, "127.0.0.1");
  await once(free, "listening");
  const { port } = free.address();
  await once(free.close(), "close");
  const createEngine = async () => {
    asked.open();
    await opening.opened;
    throw new Error("no database");
  };
  vi.stubEnv("XDG_CONFIG_HOME", scratch());
  onTestFinished(() => void vi.unstubAllEnvs());
  const serving = serve({ flags: { port: String(port) }, words: [], createEngine });
  await Promise.race([asked.opened, serving]);
  const response = await fetch(`http://127.0.0.1:${port}/ready`, { headers: { connection: "close" } });
  expect([response.status, await response.json()]).toEqual([503, problem(503, "starting")]);
  opening.open();
  await expect(serving).rejects.toThrow("no database");
});

test("SIGTERM ends the streams, and the next start carries the loop on unasked", async () => {
  const provider = await modelServer({
    replies: [op("NOTE", "begun"), { text: "```", fault: "hang" }, answer("Over.")],
  });
  const who = user(checkout());
  const flags = [...onModel(provider), "--set", "drainMs=50"];
  const first = await served(who, flags);
  const { agent, say, run } = first.thread();
  const running = say("Go.");
  await eventually(() => expect(provider.requests).toHaveLength(2));
  process.kill(first.child.pid, "SIGTERM");
  const cut = await running;
  expect([cut.last.code, (await first.exited).code]).toEqual(["urn:fenceline:draining", 0]);

  const second = await served(who, flags);
  await eventually(() => expect(second.logs()).toContainEqual(expect.objectContaining({ event: "run", status: 200 })));
  agent.url = `${second.url}/agui`;
  const rest = await run();
  expect([rest.result, rowsOf(rest.events).map(({ op }) => op)]).toEqual(["Over.", ["KILL"]]);
});

test("the example mounts the server in a host's app, with the host's own users", async () => {
  const provider = await modelServer({ replies: [op("EDIT (hello.txt)", "hello"), answer("Written.")] });
  const data = scratch();
  const env = { PORT: "0", MODEL: "scripted", BASE_URL: provider.url };
  const { child, seen, exited } = user(data).start([data], { command: [...LAUNCH_IN_PROJECT, EXAMPLE], env });
  const { url } = await eventually(() => JSON.parse(seen.stdout.split("\n")[0] || seen.stderr));
  const { id, key } = await (await fetch(`${url}/signup`, { method: "POST" })).json();

  expect((await clientOf(`${url}/agent`).post(saying("Go."))).status).toBe(401);
  const { say, run } = clientOf(`${url}/agent`, undefined, { authorization: `Bearer ${key}` }).thread();
  const { interrupts } = await say("Write hello.txt.");
  const { last } = await run({ resume: [decide(interrupts[0], "accept")] });
  expect(last).toMatchObject({ result: "Written." });
  expect(readFileSync(join(data, "folders", id, "hello.txt"), "utf8")).toMatch(/^hello/);
  process.kill(child.pid, "SIGTERM");
  expect((await exited).code).toBe(0);
});
