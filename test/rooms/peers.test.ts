import { expect, test } from "vitest";
import { fail, ok } from "../../src/core/contracts/result.ts";
import type { JoinRequest, Peers, SpeakRequest } from "../../src/core/rooms/peers.ts";
import { prefer } from "../policy/stage.ts";
import { rule, table } from "../support/policy.ts";
import { cast, roomOf, usual } from "./cast.ts";

const ROOM = roomOf(["implementer", { role: "reviewer", node: "east" }, { role: "chair", node: "west" }]);

const REQUEST = { provider: "far", model: "m", outcome: "response", cost: { kind: "unknown", reason: "-" } } as const;
const DOWN = fail(503, "down", "It is down.");

const spoken = (content: string) => ok({ content, charge: { requests: [REQUEST], turns: 1, activeMs: 1 } });
const agreed = (limits = {}) => ok({ declaration: "sha256:0", node: "key", limits });

/** Peers that agree and say the usual, unless `own` answers first. */
function peersWith(own: { join?(node: string): unknown; speak?(node: string, request: SpeakRequest): unknown } = {}) {
  const [joins, cues]: [JoinRequest[], SpeakRequest[]] = [[], []];
  const peers = {
    async join(node, request) {
      joins.push(request);
      return own.join?.(node) ?? agreed();
    },
    async speak(node, request) {
      cues.push(request);
      return own.speak?.(node, request) ?? spoken(usual(request.prompt));
    },
  } as Peers;
  return { peers, joins, cues };
}

test("each peer is asked for its own participants' entries, and its bill is the room's", async () => {
  const [{ among, asked }, { peers, joins, cues }] = [await cast(), peersWith()];
  const result = await among(peers).hold(ROOM);
  expect([result.content, result.usage.requests.length, asked()]).toEqual(["implementer says 1", 3, ["implementer"]]);
  expect(joins.map(({ entries }) => entries.map(({ ref }) => ref))).toEqual([["reviewer"], ["chair"]]);
  expect(cues.map(({ key, wants }) => `${key} ${wants}`)).toEqual(["turn/2 remark", "turn/3 verdict"]);
  expect(await among(peers).resume()).toEqual(result);
});

test("nobody speaks unless every peer joins, and a no outweighs a silence", async () => {
  const { peers, cues } = peersWith({ join: (node) => (node === "east" ? DOWN : fail(403, "no", "No.")) });
  const { among, asked } = await cast();
  expect([(await among(peers).hold(ROOM)).problem, asked(), cues]).toMatchObject([
    { status: 403, peer: "west" },
    [],
    [],
  ]);
});

test("the strictest peer's limit binds the whole room", async () => {
  const { peers, cues } = peersWith({ join: (node) => agreed({ maxTurns: node === "west" ? 2 : 9 }) });
  const { problem } = await (await cast()).among(peers).hold(ROOM);
  expect(problem).toMatchObject({ code: "limit/exceeded", source: "peer:west", axis: "maxTurns" });
  expect(cues.map(({ limits }) => limits.maxTurns)).toEqual([1]);
});

test("a peer that is down leaves the room to be resumed, with nothing said twice and nothing uncounted", async () => {
  const outages = [DOWN];
  const { peers, joins, cues } = peersWith({ speak: (node) => (node === "west" ? outages.shift() : undefined) });
  const { among, asked } = await cast();
  expect(await among(peers).hold({ ...ROOM, budget: { maxTurns: 5 } })).toMatchObject({
    status: 202,
    reason: { peer: "west" },
  });
  const { status, usage } = await among(peers).resume();
  expect([status, usage.requests.length, asked().length, joins.length]).toEqual([200, 3, 1, 4]);
  expect(cues.map(({ key, limits }) => `${key} ${limits.maxTurns}`)).toEqual(["turn/2 4", "turn/3 3", "turn/3 3"]);
});

test("a peer's verdict is held to its form here", async () => {
  const { peers } = peersWith({ speak: () => spoken("I accept turn 1.") });
  expect((await (await cast()).among(peers).hold(ROOM)).problem?.type).toBe("urn:fenceline:invalid-output");
});

test.each([
  ["outgoing", [], ["asked", "ours", "theirs"]],
  ["incoming", ["asked", "ours"], ["asked", "ours"]],
])("select-transform masks what is %s", async (direction, heardThere, heardHere) => {
  const { among, activate, model } = await cast(({ turn }) => (turn === 1 ? "password=ours " : undefined));
  const masking = rule(prefer("mask-secrets"), `context/direction eq ${direction}`);
  await activate({ "a.json": table("select-transform", masking) });
  const { peers, cues } = peersWith({ speak: () => spoken("password=theirs ") });
  const room = roomOf(["implementer", { role: "reviewer", node: "east" }, "chair"]);
  await among(peers).hold(room, "Is password=asked safe?");
  const secretsIn = (prompt: string) => prompt.match(/(?<=password=)\w+/g) ?? [];
  expect([secretsIn(cues[0].prompt), secretsIn(model.packets[1].user)]).toEqual([heardThere, heardHere]);
});
