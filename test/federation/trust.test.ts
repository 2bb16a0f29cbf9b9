import { expect, onTestFinished, test, vi } from "vitest";
import { signed } from "../../src/core/federation/signatures.ts";
import { databaseFile, recordsIn } from "../policy/stage.ts";
import { governing, newSigner } from "../support/policy.ts";
import { listening, type Pair, pair, pairWhereBobSays, republished, role } from "./support.ts";

const hoursAway = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString();
const OTHER = `sha256:${"1".repeat(64)}`;

const claiming = (claims: object, terms?: object) => (publication, signer) =>
  republished(publication, signer, claims, terms);

const PUBLICATIONS = [
  ["has expired", claiming({ "expires-at": hoursAway(-0.01) }), "expired"],
  ["is dated in the future", claiming({ "issued-at": hoursAway(1), "expires-at": hoursAway(2) }), "expired"],
  ["claims to last for days", claiming({ "issued-at": hoursAway(-2), "expires-at": hoursAway(99) }), "expired"],
  ["has a declaration for another posture", claiming({}, { "posture/digest": OTHER }), "signature-invalid"],
  ["has altered limits", (p) => ({ ...p, declaration: { ...p.declaration, limits: {} } }), "signature-invalid"],
  ["is signed by another key", async (p) => republished(p, await newSigner(), {}), "signature-invalid"],
  ["admits a modified baseline", claiming({ "baseline/modified": true }), "baseline-modified"],
  ["calls another boundary profile stock", claiming({ "boundary-profile/digest": OTHER }), "baseline-modified"],
  ["declares no entries", claiming({}, { "semantic-entries": [] }), "entry-mismatch"],
] as const;

test.each(PUBLICATIONS)(
  "a publication that %s is refused by either node, with no model call",
  async (_, spoil, code) => {
    const serving: Pair = await pairWhereBobSays(async (answer) => {
      answer.publication = await spoil(answer.publication, serving.bob.signer);
    });
    expect((await serving.hold()).problem).toMatchObject({ code: `federation/${code}` });
    expect([serving.calls(), serving.sent.map(({ ask }) => ask.op)]).toEqual([0, ["join"]]);

    const [request] = serving.sent;
    const publication = await spoil(request.publication, serving.alice.signer);
    expect(await serving.again(request, { publication })).toMatchObject({ code: `federation/${code}` });
  },
);

test("a request is good once, for one node and one room, as it was signed", async () => {
  const nodes = await pair({ bob: { storage: databaseFile() } });
  expect(await nodes.hold()).toMatchObject({ status: 200, content: "Bob's answer." });
  await nodes.restartBob();
  const [request, stranger] = [nodes.sent.at(-1), await newSigner()];
  const ask = { ...request.ask, cue: { ...request.ask.cue, key: "turn/9", prompt: "Say more." } };
  const replyTo = async (sent) => (await nodes.bob.ask(sent)).reply;
  const replies = [
    await replyTo(request),
    await replyTo({ ...request, ask }),
    await replyTo(await signed({ ...request, ask, from: stranger.key }, stranger)),
    await nodes.again(request, { ask, audience: stranger.key }),
    await nodes.again(request, { ask, room: "another" }),
    await nodes.again(request, { ask, "issued-at": hoursAway(-1) }),
    await nodes.again(request, { ask, "issued-at": hoursAway(1) }),
    await nodes.again(request, { ask: { ...ask, entries: [] } }),
    await nodes.again(request, { ask: { ...ask, cue: { ...request.ask.cue, participant: "other" } } }),
  ];
  expect(replies.map(({ code }) => code.replace("federation/", ""))).toEqual([
    ...["replayed", "signature-invalid", "peer-untrusted", "misdirected", "misdirected"],
    ...["expired", "expired", "entry-mismatch", "misdirected"],
  ]);
  expect(nodes.bob.model.packets).toEqual([]);
});

test("nonces are forgotten once their requests are too old anyway", async () => {
  const storage = databaseFile();
  const { hold } = await pair({ bob: { storage } });
  await hold();
  const first = await recordsIn(storage, "federation/nonces/");
  const later = Date.now() + 2 * 3_600_000;
  const clock = vi.spyOn(Date, "now").mockReturnValue(later);
  onTestFinished(() => clock.mockRestore());
  expect(await hold()).toMatchObject({ status: 200 });
  expect([first.length, (await recordsIn(storage, "federation/nonces/")).length]).toEqual([3, 3]);
});

test("an answer that was changed on the way, or kept from an earlier request, is refused", async () => {
  const altered = await pair({
    async between(request, pass) {
      const answer = await pass(request);
      return request.ask.op === "speak" ? { ...answer, reply: { ...answer.reply, content: "Forged." } } : answer;
    },
  });
  expect((await altered.hold()).problem).toMatchObject({ code: "federation/signature-invalid" });

  let kept: object | undefined;
  const replayed = await pair({ between: async (request, pass) => (kept ??= await pass(request)) });
  expect((await replayed.hold()).problem).toMatchObject({ code: "federation/misdirected" });
  expect([altered.alice.model.packets, replayed.calls()]).toEqual([[], 0]);
});

test("a node with another key, or one that is not configured, is not trusted", async () => {
  const { hold, calls } = await pair({ alice: { trust: { key: (await newSigner()).key } } });
  const unknown = { participants: [{ role: "implementer", node: "constructor" }, { role: "chair" }] };
  for (const room of [{}, unknown]) expect((await hold(room)).problem?.code).toBe("federation/peer-untrusted");
  expect(calls()).toBe(0);
});

test.each(["alice", "bob"])("%s's modified baseline is refused, unless the other accepts it", async (name) => {
  const [modified, other] = [{ [name]: { settings: { maxRequests: 1e6 } } }, name === "bob" ? "alice" : "bob"];
  const strict = await pair(modified);
  expect([(await strict.hold()).problem?.code, strict.calls()]).toEqual(["federation/baseline-modified", 0]);
  expect((await (await pair({ ...modified, [other]: { trust: { acceptModified: true } } })).hold()).status).toBe(200);
});

test("a peer that is modified mid-room is sent no further prompt", async () => {
  const script = [
    () => nodes.restartBob({ settings: { maxRequests: 1e6 } }).then(() => '{"say":"More.","accept":null}'),
  ];
  const nodes: Pair = await pair({ alice: { script } });
  expect((await nodes.hold()).problem?.code).toBe("federation/baseline-modified");
  expect(nodes.sent.map(({ ask }) => ask.op)).toEqual(["join", "compare", "speak", "compare"]);
});

test("a revoked build or entry refuses a room only if the room needs it", async () => {
  const { posture, declaration } = await (await pair()).bob.posture();
  const digestOf = (ref) => declaration["semantic-entries"].find((entry) => entry["entry/ref"] === ref).digest;
  const under = async (name, ref) =>
    (await (await pair({ [name]: { trust: { revoked: [ref] } } })).hold()).problem?.code;
  expect(await under("alice", posture["implementation/profile"])).toBe("federation/revoked");
  expect(await under("bob", digestOf("implementer"))).toBe("federation/revoked");
  expect(await under("alice", digestOf("summarizer"))).toBeUndefined();
});

test("entries agree exactly or nobody speaks, whichever package brought them", async () => {
  const { alice, bob, hold, calls } = await pair();
  const [hers, his] = [await governing(alice.engine), await governing(bob.engine)];
  const room = {
    participants: [{ role: "implementer", node: "bob" }, { role: "poet", node: "bob" }, { role: "chair" }],
  };
  const mismatch = { code: "federation/entry-mismatch", axis: "poet" };
  await hers.activate(role("poet", "Rhyme."));
  expect((await hold(room)).problem).toMatchObject(mismatch);
  await his.activate(role("poet", "Rhyme!"), { name: "verse" });
  expect((await hold(room)).problem).toMatchObject(mismatch);
  expect(calls()).toBe(0);

  await his.activate(role("poet", "Rhyme."), { name: "verse" });
  expect((await hold(room)).status).toBe(200);
  expect(bob.model.packets[1].system).toContain("Rhyme.");
});

test("a redirect is not followed, and leaves the room to be resumed", async () => {
  const elsewhere = vi.fn(() => new Response());
  const location = await listening(elsewhere);
  const { hold } = await pair({ between: async () => new Response(null, { status: 307, headers: { location } }) });
  expect(await hold()).toMatchObject({ status: 202, reason: { detail: expect.stringContaining("redirect") } });
  expect(elsewhere).not.toHaveBeenCalled();
});

test("a page from something on the way leaves the room to be resumed", async () => {
  const { hold } = await pair({ between: async () => new Response("<h1>Sign in</h1>") });
  expect(await hold()).toMatchObject({ status: 202, reason: { code: "federation/unreachable" } });
});

test("what is too large or is no request is refused, in both directions", async () => {
  const huge = JSON.stringify({ filler: "x".repeat(4 * 1024 * 1024) });
  const { bob, hold } = await pair({ between: async () => new Response(huge) });
  const bodies = [huge, "{", "null", `${"[".repeat(9_999)}${"]".repeat(9_999)}`];
  expect(await Promise.all(bodies.map(async (body) => (await bob.post(body)).status))).toEqual([413, 400, 400, 413]);
  expect((await hold()).problem?.code).toBe("contract/too-large");
});

test("`inspect` compares each peer as it was last evaluated, and shows nothing that was said", async () => {
  const storage = databaseFile();
  const nodes = await pair({ alice: { storage, settings: { maxTurns: 9 } }, bob: { settings: { maxTurns: 4 } } });
  const peersOf = async ({ engine }) => (await (await engine.policy()).inspect()).peers.entries;
  expect(await peersOf(nodes.alice)).toMatchObject([{ ref: "peer:bob", summary: "trusted, and not yet evaluated" }]);

  await nodes.hold({}, {}, "A private question?");
  expect(await peersOf(nodes.alice)).toMatchObject([
    {
      summary: "admitted, stock baseline, 1 binding required, maxTurns 4 (local 9, peer 4)",
      terms: { key: nodes.bob.signer.key, outcome: "admitted", "attestation/strength": "self-declared" },
    },
  ]);
  expect(await peersOf(nodes.bob)).toMatchObject([{ name: "alice", terms: { maxTurns: "4 (local 4, peer 9)" } }]);

  await nodes.restartBob({ settings: { maxRequests: 1e6 } });
  await nodes.hold();
  expect((await peersOf(nodes.alice))[0].summary).toMatch(/^refused as federation\/baseline-modified/);
  const stored = await recordsIn(storage, "federation/peers/");
  expect(stored).toHaveLength(2);
  expect(JSON.stringify(stored)).not.toMatch(/private|answer|signature/);
});
