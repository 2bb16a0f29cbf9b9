import { readFileSync } from "node:fs";
import { scriptedModel } from "fenceline/testing";
import { describe, expect, test } from "vitest";
import { databaseFile, prefer, recordsIn, scripted } from "../policy/stage.ts";
import { op, testEngine } from "../support/harness.ts";
import { refusalOf, rule, table } from "../support/policy.ts";
import { bidders, byRole, cast, playing, roomOf, TRIO } from "./cast.ts";

const BY_ROLE = {
  "by-role.json": readFileSync(new URL("../../examples/rooms/turn-order/by-role.json", import.meta.url), "utf8"),
};
const DROP = { kind: "drop-candidate" };
const SECRET = "ghp_0123456789abcdefghij";

const POET = {
  "poet.json": JSON.stringify({
    schema: "semantic-registry-entry.v1",
    domain: "role",
    "entry/ref": "poet",
    "entry/revision": 1,
    "implementation/ref": "role:instructions",
    data: { instructions: "Answer in verse." },
  }),
};

const orderDecisions = async (file: string) =>
  (await recordsIn(file, "decisions/")).filter(({ offer }) => offer?.["hook/id"] === "select-turn-order");

describe("a table changes what happens at", () => {
  test("admit-participant", async () => {
    const { activate, hold, asked } = await cast();
    await activate({ "a.json": table("admit-participant", rule(DROP, "candidate/role eq reviewer")) });
    expect((await hold()).status).toBe(200);
    expect(asked()).toEqual(["implementer", "chair"]);
  });

  test.each([
    ["deny", 403],
    ["defer", 202],
  ])("admit-participant, with the verdict %s", async (verdict, status) => {
    const { activate, hold, asked } = await cast();
    await activate({
      "a.json": table("admit-participant", rule({ kind: "restrict", verdict }, "context/room eq test")),
    });
    const result = await hold();
    expect([result.status, (result.problem ?? result.reason)?.code, asked()]).toEqual([status, "decision/denied", []]);
  });

  test("select-turn-order", async () => {
    const { activate, hold } = await cast();
    const backwards = roomOf(["chair", "reviewer", "implementer"]);
    const speakers = async () => (await hold(backwards)).details?.speakers;
    expect(await speakers()).toEqual(["chair", "reviewer", "implementer", "chair"]);
    await activate(BY_ROLE);
    expect(await speakers()).toEqual(["implementer", "reviewer", "chair"]);
    await activate(byRole("reviewer", "implementer"));
    expect(await speakers()).toEqual(["reviewer", "implementer", "chair"]);
  });

  test("select-turn-order, where those who are dropped miss that round", async () => {
    const { activate, hold } = await cast();
    await activate({
      "a.json": table("select-turn-order", rule(DROP, "context/round eq 1", "candidate/role eq chair")),
    });
    expect((await hold()).details?.speakers).toEqual(["implementer", "reviewer", "implementer", "reviewer", "chair"]);
  });

  test("weigh-bid", async () => {
    const bids = { a: { price: 2, confidence: 0.9 }, b: { price: 1, confidence: 0.5 } };
    const { activate, hold } = await cast(({ speaker, turn }) => (turn ? undefined : JSON.stringify(bids[speaker])));
    expect((await hold(bidders("a", "b"))).content).toBe("a says 1");
    await activate({ "a.json": table("weigh-bid", rule({ kind: "prefer-candidate", lowest: "candidate/price" })) });
    expect((await hold(bidders("a", "b"))).content).toBe("b says 1");
  });

  test("resolve-tie, which is offered only the tied bids", async () => {
    const { activate, hold, entries } = await cast(({ speaker, turn }) =>
      speaker === "c" && !turn ? '{"price":1,"confidence":0.1}' : undefined,
    );
    expect((await hold(bidders("a", "b", "c"))).content).toBe("a says 1");
    await activate({ "a.json": table("resolve-tie", rule(prefer("c")), rule(prefer("b"))) });
    expect((await hold(bidders("a", "b", "c"))).content).toBe("b says 1");
    expect(await entries("award")).toMatchObject([{ tie: { among: ["a", "b"], ruling: { source: "operator" } } }]);
  });

  test("select-transform, for one listener", async () => {
    const { activate, hold, model } = await cast(({ turn }) => (turn === 1 ? `Use ${SECRET}` : undefined));
    const masking = rule(prefer("mask-secrets"), "context/direction eq local", "context/to eq reviewer");
    await activate({ "a.json": table("select-transform", masking) });
    await hold();
    expect(model.packets.map(({ user }) => /Use [^"]+/.exec(user)?.[0])).toEqual([
      undefined,
      "Use [masked]",
      `Use ${SECRET}`,
    ]);
  });
});

test("a loop cannot read round a transform, in another participant's conversation", async () => {
  const places = ["worker://r-implementer", "WORKER://r-implementer", "prompt://r-implementer/1/1"];
  const replies = [places.flatMap((place) => [op(`READ (${place})`), op(`FIND (${place})`)]).join("")];
  const { activate, hold, model } = await cast(({ turn }) => (turn === 1 ? SECRET : replies.shift()));
  await activate({ "a.json": table("select-transform", rule(prefer("mask-secrets"))) });
  await hold(roomOf(["implementer", { role: "reviewer", mode: "loop" }, "chair"]), { id: "r" });
  expect(model.packets).toHaveLength(4);
  expect(model.packets.filter(({ user }) => user.includes(SECRET)).map(({ user }) => user)).toEqual([]);
});

test.each([
  ["there is no producer", undefined],
  ["the producer leaves it to the engine", { "a.json": table("select-turn-order") }],
])("inv-extension-operator-not-substituted: the order is the distribution's where %s", async (_, files) => {
  const { activate, hold, entries } = await cast();
  if (files) await activate(files);
  await hold();
  expect((await entries("floor")).map(({ ruling }) => ruling)).toEqual(
    Array(3).fill({ source: "distribution-default" }),
  );
});

test("inv-extension-turn-order-before-target", async () => {
  const storage = databaseFile();
  const seen: unknown[] = [];
  const { activate, hold, entries, engine, workspace } = await cast(
    async ({ speaker, turn }) => {
      const { passages } = (await engine.undertakings(workspace))[0];
      seen.push([speaker, (await entries("floor")).at(-1)?.order[0], passages.length - turn]);
    },
    { storage },
  );
  await activate(byRole("reviewer", "implementer"));
  await hold();
  expect(seen).toEqual(["reviewer", "implementer", "chair"].map((speaker) => [speaker, speaker, 0]));

  const offers = (await orderDecisions(storage)).map(({ offer }) => offer);
  expect(offers.map(({ candidates }) => candidates.map(({ id }) => id))).toEqual([
    ["implementer", "reviewer", "chair"],
    ["implementer", "chair"],
    ["chair"],
  ]);
  expect(JSON.stringify(offers.map(({ context }) => context))).not.toMatch(/implementer|reviewer|chair/);

  await activate(scripted("select-turn-order", "if (offer.context.room === 'test') throw 1; return null"));
  expect((await hold()).problem?.code).toBe("producer/crash");
  expect((await engine.undertakings(workspace))[1].passages).toEqual([]);
});

test.each([
  ["a stranger", "intruder", 1],
  ["one who was not admitted", "reviewer", 1],
  ["one who has spoken in this round", "implementer", 2],
])("inv-extension-turn-order-no-new-authority: %s gets no floor", async (_, id, turn) => {
  const { activate, hold, asked } = await cast();
  const naming = `{ kind: "order", "candidate/ids": ["${id}"] }`;
  await activate({
    "a.json": table("admit-participant", rule(DROP, "candidate/role eq reviewer")),
    ...scripted(
      "select-turn-order",
      `return offer.context.room === "test" && offer.context.turn === ${turn} ? ${naming} : null`,
    ),
  });
  expect((await hold()).problem).toMatchObject({ code: "decision/not-contained", boundary: "select-turn-order" });
  expect(asked()).toHaveLength(turn - 1);
});

/** A room that has stopped in its first turn, for want of a decision, and a second engine on its database. */
async function interrupted(files: Record<string, string>, room: string[]) {
  const storage = databaseFile();
  const first = await cast(() => op("EDIT (b.txt)", "new"), { storage });
  await first.activate(files);
  const looping = room.map((role) => ({ role, mode: "loop" as const, capabilities: ["access:mutate"] }));
  expect((await first.hold(roomOf(looping), { id: "r" })).status).toBe(202);
  await first.engine.close();
  const model = scriptedModel(playing());
  const engine = await testEngine({ storage, model, settings: first.engine.settings });
  const workspace = await engine.workspace({ name: first.workspace.name, root: first.root });
  const resume = async () => (await engine.resumeRoom(workspace, "r", { onProposal: (one) => one.reject() })).result;
  const policy = await engine.policy();
  return { storage, model, resume, policy, signer: first.signer, operator: policy.operator(first.signer) };
}

test("inv-extension-turn-order-single-resolution", async () => {
  const { storage, resume, policy, operator, signer } = await interrupted(
    { "a.json": table("select-turn-order", rule(prefer("reviewer"), "context/turn eq 1")) },
    ["implementer", "reviewer", "chair"],
  );
  // Asked again, the two tables would disagree.
  const rival = { "a.json": table("select-turn-order", rule(prefer("implementer"), "context/turn eq 1")) };
  const { digest } = await policy.install(await policy.pack(rival, signer, { name: "rival" }));
  await operator.activate(await policy.plan(digest));
  expect((await resume()).details?.speakers).toEqual(["reviewer", "implementer", "chair"]);
  expect((await orderDecisions(storage)).map(({ offer }) => offer.context.turn).sort()).toEqual([1, 2, 3]);
});

describe("revoking", () => {
  const POETS = roomOf(["implementer", "poet", "chair"]);

  test.each([
    ["the turn order's table", BY_ROLE, TRIO],
    ["the table that admitted them", { "a.json": table("admit-participant") }, TRIO],
    ["a transform's table", { "a.json": table("select-transform", rule(prefer("truncate"))) }, TRIO],
    ["a role", POET, POETS],
    ["the package that carried the room", { "room.json": JSON.stringify(TRIO) }, "test"],
  ])("%s refuses the next turn", async (_, files, room) => {
    const { activate, operator, hold, asked } = await cast(() => operator.revoke("test"));
    await activate(files);
    expect((await hold(room)).problem).toMatchObject({ code: "policy/revoked", source: "package:test" });
    expect(asked()).toEqual(["implementer"]);
  });

  test("a table that came while the room was open refuses too", async () => {
    const { activate, operator, hold, asked } = await cast(async ({ turn }) => {
      await (turn === 1 ? activate(BY_ROLE) : operator.revoke("test"));
    });
    expect([(await hold()).problem?.code, asked().length]).toEqual(["policy/revoked", 2]);
  });

  test("a built-in role, by disabling it, refuses the next turn", async () => {
    const { operator, hold, asked } = await cast(
      async () => void (await operator.registry("role", { deny: ["chair"] })),
    );
    expect([(await hold()).problem?.code, asked().length]).toEqual(["registry/entry-disabled", 1]);
  });

  test("a package that has no part in the room changes nothing", async () => {
    const { activate, operator, hold } = await cast(({ turn }) => (turn === 1 ? operator.revoke("test") : undefined));
    await activate(POET);
    expect((await hold()).status).toBe(200);
  });

  test("holds after a restart", async () => {
    const { operator, resume, model } = await interrupted(BY_ROLE, ["implementer", "chair"]);
    await operator.revoke("test");
    expect([(await resume()).problem?.code, model.packets]).toEqual(["policy/revoked", []]);
  });
});

test("a package carries a room and its role, and a bad room is not packed", async () => {
  const { activate, install, hold, model, entries } = await cast();
  expect((await refusalOf(hold("test"))).code).toBe("identifier/invalid");
  await activate({ ...POET, "room.json": JSON.stringify(roomOf(["poet", "chair"])) });
  expect((await hold("test")).content).toBe("poet says 1");
  expect(model.packets[0].system).toContain("Answer in verse.");
  expect((await entries("opened"))[0].seats[0].entries).toMatchObject([{ provenance: "package:test", generation: 1 }]);
  const bad = await refusalOf(install({ "room.json": JSON.stringify(roomOf(["poet"])) }));
  expect(bad.detail).toContain("room.json: participants ");
});
