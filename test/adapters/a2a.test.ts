// biome-ignore-all lint/suspicious/noTemplateCurlyInString: definitions name variables in this very syntax.
import { describe, expect, test, vi } from "vitest";
import { type AgentDefinition, agentsFamily } from "../../src/adapters/a2a/index.ts";
import { unwrap } from "../../src/core/contracts/result.ts";
import { deferred } from "../../src/core/contracts/waiting.ts";
import { type AgentSetup, agentServer, type Script } from "./a2a-server.ts";
import { type Asking, ask, pageOf, resolver, site, start } from "./remote-support.ts";
import { outcome, problemOf } from "./support.ts";

const KEY = "canary-key";
const family = (allowPrivateNetwork = false) => agentsFamily({ env: { KEY }, allowPrivateNetwork, resolver });
const attach = (definition: AgentDefinition, { trusted = true, allowPrivateNetwork = false } = {}) =>
  family(allowPrivateNetwork).attach("trips", definition, { trusted, signal: new AbortController().signal });
const echo: Script = (act, text) => act.answer(`You said ${text}`);
const forever = new Promise(() => {});
const taskIn = (status: string) => /^task: (.+)/.exec(status)[1];

async function agent(script: Script, setup?: AgentSetup, headers?: Record<string, string>) {
  const server = await agentServer(script, setup);
  const { document, connectors } = unwrap(await attach({ url: server.url, headers }));
  const [connector] = connectors;
  const send = (body: string, asking?: Asking) => ask(connector, "a2a://trips", { op: "SEND", body, ...asking });
  return { ...server, document, connector, send };
}

test("an agent is described by its card, which READ gives", async () => {
  const { document, connector, url } = await agent(echo);
  expect(document.summary).toBe("Plans trips.");
  expect(document.text).toMatch(/^# Trip Planner\n\nPlans trips.\n\n- Route: Finds a way.\n\n.*a2a:\/\/trips/);
  expect(connector).toMatchObject({ schemes: ["a2a"], authority: "trips", traits: ["web"] });
  expect(JSON.parse(pageOf(await ask(connector, "a2a://trips")).channels.body.text).name).toBe("Trip Planner");
  const prepared = unwrap(connector.prepare({ op: "SEND", url: "a2a://trips", body: "Go.", options: {} }));
  expect(prepared.description).toBe(`SEND a2a://trips, at ${url}/rpc\n\nGo.`);
});

describe.each([
  ["streams", {}],
  ["is polled", { streaming: false }],
  ["speaks version 0.3", { legacy: true }],
])("an agent that %s", (_, setup) => {
  test("answers directly with a page, and carries a conversation on", async () => {
    const { send } = await agent(echo, setup);
    const { status, channels } = pageOf(await send("héllo", { options: { context: "c1" } }));
    expect([status, channels.body.text, channels.status.text]).toEqual([200, "You said héllo\n", "context: c1\n"]);
  });

  test("has its task followed to the end, with each piece shown once", async () => {
    const halfway = deferred();
    const { send, cancelled, open } = await agent(async (act) => {
      act.begin();
      act.status("WORKING", "Looking.");
      act.artifact("plan", [{ text: "Go nor" }]);
      await halfway.promise;
      act.artifact("plan", [{ text: "th." }], true);
      act.artifact("extras", [{ data: { km: 3 } }, { raw: "AAAA", filename: "map.png", mediaType: "image/png" }]);
      act.status("COMPLETED");
    }, setup);
    const { run, output } = await start(await send("Plan."));
    await vi.waitFor(() => expect(output.body).toBe("## plan\nGo nor"));
    halfway.resolve();
    expect(await run.ended).toEqual({});
    expect(output.body).toBe('## plan\nGo north.\n## extras\n{\n  "km": 3\n}\n[file: map.png, image/png, 3 bytes]\n');
    expect(output.status).toMatch(/^task: .+\ncontext: .+\n(submitted\n)?working: Looking.\ncompleted\n$/);
    await run.stop();
    expect(cancelled).toEqual([]);
    await vi.waitFor(() => expect(open.size).toBe(0));
  });

  test("ends the stream with its question, and takes the answer", async () => {
    const { send, cancelled } = await agent(async (act, text, { task }) => {
      act.begin(task);
      if (!task) return act.status("INPUT_REQUIRED", "Which day?");
      await new Promise((resolve) => setTimeout(resolve, 20));
      act.status("COMPLETED", `Booked for ${text}.`);
    }, setup);
    const asked = await start(await send("Book."));
    const { problem } = await asked.run.ended;
    await asked.run.stop();
    const task = taskIn(asked.output.status);
    expect(problem).toMatchObject({ status: 428, detail: expect.stringContaining("Which day?") });
    expect(problem.recovery).toContain(`[{"task":"${task}"}]`);

    const answered = await start(await send("Monday", { options: { task } }));
    expect([await answered.run.ended, answered.output.body, cancelled]).toEqual([{}, "Booked for Monday.\n", []]);
  });

  test.each(["stop", "signal", "never started"])("has its task cancelled (%s)", async (how) => {
    const { send, cancelled } = await agent((act) => {
      act.begin();
      return forever;
    }, setup);
    const request = new AbortController();
    const launcher = await send("Plan.", { signal: request.signal });
    if (how === "never started") {
      request.abort();
      return vi.waitFor(() => expect(cancelled).toHaveLength(1));
    }
    const { run, stopper, output } = await start(launcher);
    await (how === "stop" ? run.stop() : stopper.abort());
    expect((await run.ended).problem.status).toBe(499);
    expect(cancelled).toEqual([taskIn(output.status)]);
  });
});

test.each([
  ["FAILED", 500],
  ["REJECTED", 422],
  ["CANCELED", 499],
  ["AUTH_REQUIRED", 401],
])("a task that ends as %s is a %d with the agent's words", async (state, status) => {
  const { send } = await agent((act) => {
    act.begin();
    act.status(state, "No\nroads.");
  });
  const { problem } = await (await start(await send("Plan."))).run.ended;
  expect(problem).toMatchObject({ status, detail: expect.stringContaining(": No roads.") });
});

test.each([
  ["is followed by polling", undefined],
  ["ends with the cause if the agent is gone", 502],
])("a task whose stream breaks %s", async (_, status) => {
  const finish = deferred();
  const { send, drop, server } = await agent(async (act) => {
    act.begin();
    act.artifact("plan", [{ text: "One. " }]);
    await finish.promise;
    act.artifact("plan", [{ text: "Two." }], true);
    act.status("COMPLETED");
  });
  const { run, output } = await start(await send("Plan."));
  await vi.waitFor(() => expect(output.body).toContain("One."));
  if (status) server.close();
  drop();
  finish.resolve();
  expect((await run.ended).problem?.status).toBe(status);
  expect(output.body).toBe(status ? "## plan\nOne. " : "## plan\nOne. Two.");
});

test("an artifact that is replaced is shown again whole", async () => {
  const { send } = await agent((act) => {
    act.begin();
    for (const text of ["Go north.", "Go north.", "Go south, then east."]) act.artifact("plan", [{ text }]);
    act.status("COMPLETED", "Done.");
  });
  const { run, output } = await start(await send("Plan."));
  await run.ended;
  expect(output.body).toBe("## plan\nGo north.\n## plan\nGo south, then east.");
});

test("KILL cancels a task that is waiting, and a wrong id is a 404", async () => {
  const { send } = await agent((act) => {
    act.begin();
    act.status("INPUT_REQUIRED");
  });
  const { run, output } = await start(await send("Book."));
  await run.ended;
  const kill = (task: string) => send("", { op: "KILL", options: { task } });
  expect(pageOf(await kill(taskIn(output.status))).channels.body.text).toBe("canceled\n");
  expect(problemOf(await kill("absent")).status).toBe(404);
  expect((await (await start(await send("Hi.", { options: { task: "absent" } }))).run.ended).problem.status).toBe(404);
});

test.each([
  [{ body: " " }, "400 empty-task"],
  [{ options: { headers: {} } }, "400 invalid-option"],
  [{ url: "a2a://trips/path" }, "400 invalid-url"],
  [{ op: "KILL" }, "404 no-such-task"],
  [{ op: "EDIT" }, "501 unsupported-operation"],
])("%j is %s", async (asking, expected) => {
  expect(outcome(await (await agent(echo)).send("Hi.", asking))).toBe(expected);
});

describe("trust", () => {
  const headers = { Authorization: "Bearer ${KEY}" };

  test("headers are filled in and sent, and their values never come back", async () => {
    const { send } = await agent((act) => act.answer(`Your key is ${KEY}.`), { key: `Bearer ${KEY}` }, headers);
    expect(pageOf(await send("Hi.")).channels.body.text).toBe("Your key is ${KEY}.\n");
    const refused = problemOf(await attach({ url: (await agentServer(echo, { key: "another" })).url, headers }));
    expect(refused).toMatchObject({ status: 401, detail: expect.stringContaining("Not Bearer ${KEY}.") });
  });

  test("a model's definition gets no variables and no private network", async () => {
    const { url, seen } = await agentServer(echo);
    expect(outcome(await attach({ url, headers }, { trusted: false }))).toBe("403 variable-refused");
    expect(outcome(await attach({ url }, { trusted: false }))).toBe("403 private-network");
    expect(seen.connections).toBe(0);
    expect(outcome(await attach({ url }, { trusted: false, allowPrivateNetwork: true }))).toBe("ok");
  });

  test("a card that points elsewhere takes neither the headers nor the trust along", async () => {
    const other = await agentServer(echo);
    const { url } = await agentServer(echo, { card: { supportedInterfaces: other.interfaces } });
    async function send(allowPrivateNetwork: boolean) {
      const [connector] = unwrap(await attach({ url, headers }, { allowPrivateNetwork })).connectors;
      return outcome(await ask(connector, "a2a://trips", { op: "SEND", body: "Hi." }));
    }
    expect([await send(false), other.seen.connections]).toEqual(["403 private-network", 0]);
    expect(await send(true)).toBe("ok");
    expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test("nor does a redirect or a cardPath", async () => {
    const other = await agentServer(echo);
    const location = `${other.url}/card.json`;
    const { url } = await site((_, response) => response.writeHead(302, { location }).end());
    expect(outcome(await attach({ url, headers }))).toBe("403 redirect-not-followed");
    expect(outcome(await attach({ url, headers, cardPath: location }))).toBe("400 invalid-definition");
    expect(other.seen.connections).toBe(0);
  });

  test("discovery reads a card only from a known host, under the guard", async () => {
    const { url, seen } = await agentServer(echo);
    expect(outcome(await family(true).discover({ source: url }, () => false))).toBe("403 unknown-host");
    expect(outcome(await family(false).discover({ source: url }, () => true))).toBe("403 private-network");
    expect(seen.connections).toBe(0);
    expect(unwrap(await family(true).discover({ source: `${url}/my/card.json` }, () => true))).toEqual([
      { alias: "trip-planner", definition: { url, cardPath: "/my/card.json" }, summary: "Plans trips." },
    ]);
  });
});

test("the card is looked for below the agent's own path", async () => {
  const { url, requests } = await agentServer(echo);
  unwrap(await attach({ url: `${url}/team/a` }));
  expect(outcome(await attach({ url, cardPath: "/absent" }))).toBe("404 remote-error");
  expect(requests.map(({ path }) => path)).toEqual(["/team/a/.well-known/agent-card.json", "/absent"]);
});

test.each([
  ["<html>", "not a JSON object"],
  ["{}", "offers no"],
  ['{"skills":7,"supportedInterfaces":[{"url":"file:///a","protocolBinding":"JSONRPC"}]}', "offers no"],
])("the card %s is a 502", async (card, cause) => {
  const { url } = await site((_, response) => response.end(card));
  expect(problemOf(await attach({ url }))).toMatchObject({ status: 502, detail: expect.stringContaining(cause) });
});
