import { readdirSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { databaseFile, prefer } from "../policy/stage.ts";
import { clientOf, eventually, gate, problem } from "../server/support.ts";
import { answer, op } from "../support/harness.ts";
import { governing, rule, table } from "../support/policy.ts";
import { scratch } from "../support/scratch.ts";
import { type Pair, pair, pairWhereBobSays, ROOM, republished, verdict } from "./support.ts";

const costing = (text: string, amount = "0.5") => ({
  text,
  usage: { inputTokens: 90, outputTokens: 10, totalTokens: 100 },
  cost: { kind: "charged", amount: { amount, currency: "USD" }, source: "test" },
});

const looping = (more = {}) => ({
  participants: [{ role: "implementer", node: "bob", mode: "loop", ...more }, { role: "chair" }],
});

test("a peer's turn runs on its own model, is billed to the room, and is paid for once", async () => {
  const nodes = await pair({
    alice: { script: () => costing(verdict(1), "0.25") },
    bob: { script: () => costing("Cafe\u0301 \ud83d"), storage: databaseFile() },
  });
  expect(await nodes.hold({}, {}, "Why \ud83d?")).toMatchObject({
    ...{ status: 200, content: "Cafe\u0301 \ufffd" },
    usage: { costUsd: "0.75", totalTokens: 200 },
  });
  await nodes.restartBob();
  expect(await nodes.again(nodes.sent.at(-1))).toMatchObject({ is: "spoken", content: "Cafe\u0301 \ufffd" });
  expect(nodes.bob.model.packets).toEqual([]);
});

test("rooms of one id in two workspaces are two rooms to the peer", async () => {
  const { alice, hold, sent } = await pair({ bob: { script: ["First.", "Second."] } });
  const first = await hold({}, { id: "same" });
  const second = await (await alice.engine.room(await alice.engine.workspace(), ROOM, "How?", { id: "same" })).result;
  expect([first.content, second.content, new Set(sent.map(({ room }) => room)).size]).toEqual(["First.", "Second.", 2]);
});

test.each([
  ["maxTurns", 3, 30],
  ["maxCostUsd", "1.5", "15"],
])("inv-extension-federated-intersection: the lower %s binds the room, whoever has it", async (name, low, high) => {
  for (const [hers, his] of [
    [low, high],
    [high, low],
  ]) {
    const { hold, calls } = await pair({
      alice: { script: () => costing(verdict(null)), settings: { [name]: hers } },
      bob: { script: () => costing("No."), settings: { [name]: his } },
    });
    expect([(await hold()).status, calls()]).toEqual([429, 3]);
  }
});

test.each([
  ["its own envelope", { maxTurns: 2 }, {}],
  ["the requester's declaration", { maxTurns: 50 }, { maxTurns: 2 }],
])("inv-extension-federated-intersection: the serving node keeps to %s, whatever is asked", async (_, own, limits) => {
  const nodes = await pair({ bob: { storage: databaseFile() } });
  await (await governing(nodes.bob.engine)).operator.envelope(own);
  await nodes.hold();
  const [joining, , speaking] = nodes.sent;
  const publication = await republished(joining.publication, nodes.alice.signer, {}, { limits });
  const [wide, room] = [{ limits: { maxTurns: 1_000 } }, "another"];
  const turn = (key: string) =>
    nodes.again(speaking, {
      publication,
      room,
      ask: { ...speaking.ask, ...wide, cue: { ...speaking.ask.cue, key, participant: key } },
    });
  const join = () => nodes.again(joining, { publication, room, ask: { ...joining.ask, ...wide } });

  await join();
  expect([(await turn("a")).is, (await turn("b")).is]).toEqual(["spoken", "spoken"]);
  await nodes.restartBob();
  await join();
  for (const reply of await Promise.all([turn("c"), turn("d")]))
    expect(reply).toMatchObject({ code: "limit/exceeded", axis: "maxTurns" });
  expect([(await turn("b")).is, nodes.bob.model.packets]).toEqual(["spoken", []]);
});

test.each([
  ["no turns", (charge) => Object.assign(charge, { turns: 0 })],
  ["negative time", (charge) => Object.assign(charge, { activeMs: -1 })],
  ["no requests", (charge) => Object.assign(charge, { requests: [] })],
  ["negative tokens", ({ requests }) => Object.assign(requests[0], { usage: { inputTokens: -5 } })],
  [
    "a total below its parts",
    ({ requests }) => Object.assign(requests[0], { usage: { inputTokens: 5, totalTokens: 0 } }),
  ],
  ["a refund", ({ requests }) => Object.assign(requests[0], { cost: costing("", "-1").cost })],
])("a peer that reports %s is refused", async (_, change) => {
  const { hold } = await pairWhereBobSays(({ reply }) => reply.charge && change(reply.charge));
  expect(await hold()).toMatchObject({ problem: { code: "federation/usage-invalid" }, usage: { requests: [] } });
});

test("a peer's loop has no files and no tools, unless the operator there has given it some", async () => {
  const root = scratch({ "a.txt": "the contents\n" });
  const [script, settings] = [
    [op("READ (a.txt)") + op("EDIT (b.txt)", "b"), answer()],
    { git: false, include: ["**"], proposals: "accept" },
  ];
  const asking = looping({ capabilities: ["access:observe", "access:mutate"] });
  async function statuses(trust: object) {
    const { bob, hold } = await pair({ bob: { script, settings, trust } });
    expect((await hold(asking)).status).toBe(200);
    const [{ name, root: folder, labels }] = await bob.engine.workspaces();
    const log = await (await bob.engine.workspace({ name })).log("guest-implementer");
    const own = log.filter((row) => ["READ", "EDIT"].includes(row.op));
    return [folder !== undefined, labels.owner, ...own.map(({ status }) => status)];
  }
  expect(await statuses({})).toEqual([false, "peer:alice", 403, 403]);
  expect(await statuses({ root, capabilities: { only: [{ access: "observe" }] } })).toEqual([
    true,
    "peer:alice",
    200,
    403,
  ]);
});

test("an effect waits for the serving node's operator, and the room is then resumed", async () => {
  const root = scratch({ "a.txt": "a\n" });
  const { bob, hold } = await pair({
    bob: {
      script: [op("EDIT (b.txt)", "b"), answer("Written.")],
      settings: { git: false, include: ["**"] },
      trust: { root, capabilities: {} },
    },
  });
  const holding = () => hold(looping({ capabilities: ["access:mutate"] }), { id: "r", proposals: "accept" });
  expect(await holding()).toMatchObject({ status: 202, reason: { code: "federation/turn-waiting" } });
  expect(readdirSync(root)).toEqual(["a.txt"]);

  const [{ name }] = await bob.engine.workspaces();
  const [proposal] = await (await (await bob.engine.workspace({ name })).conversation("guest-implementer")).pending();
  await proposal.accept();
  expect(await holding()).toMatchObject({ status: 200, content: "Written." });
  expect([readdirSync(root).sort(), bob.model.packets.length]).toEqual([["a.txt", "b.txt"], 2]);
});

test("a requester that may not delegate cannot have a peer do it", async () => {
  const { bob, hold } = await pair({
    alice: { settings: { maxChildren: 0 } },
    bob: { script: [op("WORK (worker://helper)", "Help."), answer()], trust: { capabilities: {} } },
  });
  expect((await hold(looping({ capabilities: ["access:control"] }))).status).toBe(200);
  expect(bob.model.packets.map(({ worker }) => worker)).toEqual(["guest-implementer", "guest-implementer"]);
  expect(bob.model.packets[1].user).toContain("does not allow WORK");
});

test("tools that the operator takes back are gone from a room that is under way", async () => {
  const nodes = await pair({ bob: { storage: databaseFile(), trust: { capabilities: {} } } });
  await nodes.hold();
  await nodes.restartBob({ settings: { peers: { alice: { key: nodes.alice.signer.key } } } });
  expect(await nodes.again(nodes.sent.at(-1))).toMatchObject({ code: "policy/revoked" });
});

test("the serving node's own transform is applied to what arrives and what leaves", async () => {
  const { bob, hold, sent } = await pair({ bob: { script: () => "Use token=0123456789" } });
  await (await governing(bob.engine)).activate({ "a.json": table("select-transform", rule(prefer("mask-secrets"))) });
  expect((await hold({}, {}, "Is password=hunter22 good?")).content).toBe("Use token=[masked]");
  expect(sent.at(-1).ask.cue.prompt).toContain("hunter22");
  expect(bob.model.packets[0].user).toContain("password=[masked]");
});

test("why a turn failed stays on its node", async () => {
  const problem = { type: "urn:x", title: "Bad key", status: 401, detail: "The key at /srv/keys is wrong." };
  const { hold } = await pair({ bob: { script: () => ({ failure: { kind: "fatal", problem } }) } });
  expect((await hold()).problem).toMatchObject({ source: "peer:bob", detail: "bob says: The turn failed: Bad key." });
});

test("peers' turns count against maxRuns, and a room that found no place is resumed", async () => {
  const { open, opened } = gate();
  const nodes = await pair({ bob: { script: () => opened.then(() => "Done."), settings: { maxRuns: 1 } } });
  const first = nodes.hold();
  await eventually(() => expect(nodes.calls()).toBe(1));
  expect(await nodes.hold({}, { id: "b" })).toMatchObject({ status: 202, reason: { code: "federation/unreachable" } });
  open();
  expect([(await first).status, (await nodes.hold({}, { id: "b" })).status]).toEqual([200, 200]);
});

test("an answer that is lost is asked for again, and the turn is not taken twice", async () => {
  let lost = 0;
  const { hold, bob } = await pair({
    alice: { settings: { peerRecoveryMs: 30_000 } },
    async between(request, pass) {
      const answered = await pass(request);
      return request.ask.op === "speak" && lost++ < 2 ? new Response("", { status: 504 }) : answered;
    },
  });
  expect([(await hold()).status, lost, bob.model.packets.length]).toEqual([200, 3, 1]);
});

test("a turn that outlasts a request is waited for", async () => {
  const { open, opened } = gate();
  const nodes: Pair = await pair({ bob: { script: () => opened.then(() => "At last.") } });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const holding = nodes.hold();
  await eventually(() => expect(nodes.calls()).toBe(1));
  await vi.advanceTimersByTimeAsync(16_000);
  await eventually(() => expect(nodes.sent.filter(({ ask }) => ask.op === "speak")).toHaveLength(2));
  open();
  expect([(await holding).content, nodes.bob.model.packets.length]).toEqual(["At last.", 1]);
});

test.each([
  ["cancelling a room ends", 499, (run) => run.cancel(), []],
  [
    "closing the engine leaves",
    202,
    (run, { alice }) => alice.engine.close().then(() => run.result),
    ["guest-implementer"],
  ],
])("%s the peer's turn", async (_, status, interrupt, unfinished) => {
  const { open, opened } = gate();
  const nodes = await pair({ bob: { script: () => opened.then(() => "Late.") } });
  onTestFinished(open);
  const run = await nodes.start();
  await eventually(() => expect(nodes.calls()).toBe(1));
  expect((await interrupt(run, nodes)).status).toBe(status);
  await eventually(async () => expect(await nodes.bob.engine.workspaces()).toMatchObject([{ unfinished }]));
});

test("the serving node's own clients can neither resume nor cancel a peer's room", async () => {
  const { bob, hold } = await pair();
  await hold();
  const [{ name: workspace }] = await bob.engine.workspaces();
  const { act } = clientOf("http://localhost", bob.app.request, { authorization: "Bearer unused" });
  const [{ id }] = (await act("undertaking.list", {}, { workspace })).undertakings;
  for (const action of ["undertaking.resume", "undertaking.cancel"])
    expect(await act(action, { id }, { workspace })).toEqual(problem(409, "held-by-peer"));
});
