import { existsSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { READ_ONLY } from "fenceline";
import { expect, test } from "vitest";
import { answer, op } from "../support/harness.ts";
import { modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { decide, hosted, problem, rowsOf, saying } from "./support.ts";

const failures = ({ rows }) => rows.flatMap((row) => row.problem?.type.replace("urn:fenceline:", "") ?? []);
// biome-ignore lint/suspicious/noTemplateCurlyInString: it is how a definition names a variable
const agentAt = (url: string) => ({ alias: "far", definition: { url, headers: { key: "${SECRET}" } } });

test("a workspace can be rooted only under an allowed folder, by its real path", async () => {
  const top = scratch({ "open/one/a": "", "open/one/.git/a": "", "open-not/a": "", "own/inner/a": "" });
  symlinkSync(join(top, "open-not"), join(top, "open/out"));
  symlinkSync(join(top, "open/one"), join(top, "in"));
  const { act, raw, engine } = await hosted([], {
    settings: { allowRoots: [join(top, "open")] },
    server: { root: join(top, "own") },
  });

  for (const root of [
    "open-not",
    "open/out",
    "open/../open-not",
    "open/one/.git",
    "open/absent",
    "absent",
    "own/inner",
    "",
  ]) {
    expect(await act("workspace.create", { root: `${top}/${root}` })).toEqual(problem(403, "root-not-allowed"));
    expect(await raw(saying("Go.", { root: `${top}/${root}` }))).toEqual(problem(403, "root-not-allowed"));
  }
  expect(await engine.workspaces()).toEqual([]);
  expect(await act("workspace.create", { name: "w", root: join(top, "in") })).toMatchObject({
    root: join(top, "open/one"),
  });
  expect(await act("workspace.create", { root: "../open" })).toMatchObject({ root: join(top, "open") });

  await engine.workspace({ name: "private", root: join(top, "open-not") });
  expect(await act("log.read", {}, { workspace: "private" })).toEqual(problem(404, "no-such-workspace"));
  expect((await act("workspace.list")).workspaces).toHaveLength(2);
});

test("a root that has become a link to elsewhere is out of reach", async () => {
  const top = scratch({ "open/one/a": "", "closed/a": "" });
  const options = { storage: join(scratch(), "db"), settings: { allowRoots: [join(top, "open")] } };
  await (await hosted([], options)).act("workspace.create", { name: "w", root: join(top, "open/one") });
  renameSync(join(top, "open/one"), join(top, "open/was"));
  symlinkSync(join(top, "closed"), join(top, "open/one"));
  const { act } = await hosted([], options);
  expect(await act("entry.read", { target: "a" }, { workspace: "w" })).toEqual(problem(404, "no-such-workspace"));
});

test.each([
  ["review", ["review", "reject"]],
  ["reject", ["reject"]],
  ["accept", ["accept", "review", "reject"]],
])("under %s a run may ask for %j", async (proposals, allowed) => {
  const { raw } = await hosted(() => answer(), { settings: { proposals } });
  for (const asked of ["accept", "review", "reject"]) {
    const outcome = await raw(saying("Go.", { policy: { proposals: asked } }, asked));
    expect(outcome).toEqual(allowed.includes(asked) ? expect.any(Array) : problem(403, "wider-policy"));
  }
});

test.each([
  [{ proposals: "reject" }, "rejected", "wider-policy"],
  [{ capabilities: READ_ONLY }, "capability-denied", "capability-denied"],
])("no action does what the operator's %j forbids", async (settings, asOperation, asManagement) => {
  const { act, root } = await hosted([], { settings });
  const far = await modelServer({ replies: [] });
  await act("worker.capabilities.set", { policy: {} });
  expect(failures(await act("op.exec", { command: "touch made" }))).toEqual([asOperation]);
  expect(failures(await act("op.parse", { text: op("EDIT (made)", "x") }))).toEqual([asOperation]);
  expect(await act("worker.agents.add", agentAt(far.origin))).toEqual(problem(403, asManagement));
  expect(await act("worker.members.add", { alias: "all", definition: { glob: "**" } })).toEqual(
    problem(403, asManagement),
  );
  expect([existsSync(join(root, "made")), far.lookups]).toEqual([false, []]);
});

test("a client cannot see past its root by changing the members", async () => {
  const top = scratch({ "own/a": "", "beside/secret.txt": "hidden words" });
  symlinkSync(join(top, "beside"), join(top, "own/link"));
  const { act } = await hosted([], { server: { root: join(top, "own") } });
  const adding = (glob) => ({ alias: "more", definition: { glob } });
  expect(await act("worker.members.add", adding("../beside/**"))).toEqual(problem(403, "wider-policy"));
  const text = op("members (add)", JSON.stringify(adding("../beside/**")));
  expect(failures(await act("op.parse", { text }))).toEqual(["capability-denied"]);
  for (const [index, glob] of ["link/secret.txt", `${top}/beside/*`].entries())
    await act("worker.members.add", { ...adding(glob), alias: `more${index}` });
  for (const target of ["../beside/secret.txt", "link/secret.txt", `${top}/beside/secret.txt`])
    expect(JSON.stringify(await act("entry.read", { target }))).not.toContain("hidden words");
});

/** Two tenants with a folder each. The second may run commands. */
async function tenants(script = () => answer()) {
  const far = await modelServer({ replies: [] });
  const top = scratch({ "one/a.txt": "one\n", "two/a.txt": "two\n" });
  const callers = {
    one: { owner: "one", roots: [join(top, "one")] },
    two: { owner: "two", roots: [join(top, "two")], capabilities: {} },
    reader: { owner: "two", roots: [join(top, "two")], capabilities: { only: [{ access: "observe" }] } },
    writer: { owner: "two", roots: [join(top, "two")] },
    moved: { owner: "moved", roots: [join(top, "gone"), join(top, "one")] },
    bare: { owner: "bare" },
    stray: { owner: "stray", roots: [scratch()] },
    nameless: { owner: undefined },
  };
  const setup = await hosted(script, {
    env: { SECRET: "s3cret", OLLAMA_BASE_URL: far.url },
    settings: { allowRoots: [top], aliases: { small: { name: "m", baseUrl: far.url } } },
    server: { root: top, authenticate: ({ req }) => callers[req.header("x-user")] },
  });
  return { ...setup, top, far, user: (name: string) => setup.as({ "x-user": name }) };
}

test("a tenant reaches only its own workspaces and folders", async () => {
  const { user, act, top } = await tenants();
  const [one, two] = [user("one"), user("two")];
  await one.thread().say("Mine.");
  await one.act("workspace.create", { name: "ones" });
  expect(await two.act("workspace.prompts")).toEqual({ prompts: [] });
  expect((await two.act("entry.read", { target: "a.txt" })).rows[0].body.text).toBe("two");

  const own = (await one.act("workspace.list")).workspaces;
  expect(own.map(({ labels, root }) => [labels.owner, root])).toEqual(Array(2).fill(["one", join(top, "one")]));
  for (const { name: workspace } of own) {
    const reads = { "log.read": {}, "worker.status": {}, "turn.list": {}, "turn.read": { turn: "1/2" } };
    for (const [kind, fields] of Object.entries({ ...reads, "proposal.read": { id: "prop:any" } }))
      expect(await two.act(kind, fields, { workspace })).toEqual(problem(404, "no-such-workspace"));
    expect(await two.raw(saying("Go.", { workspace }))).toEqual(problem(404, "no-such-workspace"));
  }
  expect(await two.act("workspace.rename", { name: own[0].name })).toEqual(problem(400, "bad-name"));
  for (const root of ["../one", top])
    expect(await two.act("workspace.create", { root })).toEqual(problem(403, "root-not-allowed"));
  expect((await act("workspace.list")).workspaces).toHaveLength(3);

  expect(await user("bare").act("workspace.attach")).not.toHaveProperty("root");
  expect(await user("stray").act("workspace.attach")).toEqual(problem(403, "root-not-allowed"));
  expect(await user("nameless").act("workspace.list")).toEqual(problem(500, "bad-caller"));
  expect(await user("unknown").act("workspace.list")).toEqual(problem(401, "unauthenticated"));
});

test("of two tenants that take one name at once, only one has the workspace", async () => {
  const { user } = await tenants();
  const taken = await Promise.all(
    ["one", "bare"].map((name) => user(name).act("workspace.create", { name: "w", root: null })),
  );
  expect(taken.filter(({ name }) => name === "w")).toHaveLength(1);
});

test("a tenant executes nothing unless its host says so, and never brings in a definition or a model", async () => {
  const script = ({ user }) =>
    user.includes("tried")
      ? answer()
      : op("NOTE", "tried") +
        op("agents (add)", JSON.stringify({ alias: "far", definition: { url: far.origin } })) +
        op("sh", "echo x > made");
  const { user, top, far } = await tenants(script);
  const [one, two] = [user("one"), user("two")];
  expect(failures(await one.act("op.exec", { command: "touch made" }))).toEqual(["capability-denied"]);
  const { events } = await one.thread().say("Go.", { policy: { capabilities: {} } });
  expect(failures({ rows: rowsOf(events) })).toEqual(["capability-denied", "capability-denied"]);
  expect(existsSync(join(top, "one/made"))).toBe(false);

  const { say, run } = two.thread();
  const { interrupts } = await say("Go.");
  expect(interrupts).toMatchObject([{ message: "Allow sh?" }]);
  await run({ resume: [decide(interrupts[0], "accept")] });
  expect(readFileSync(join(top, "two/made"), "utf8")).toBe("x\n");

  for (const [kind, fields] of [
    ["worker.agents.add", agentAt(far.origin)],
    ["worker.mcp.add", { alias: "tool", definition: { command: "touch", args: ["made"] } }],
    ["worker.skills.discover", { source: top }],
    ["worker.model.set", { selector: "ollama/large" }],
    ["worker.child.set", { selector: "ollama/large" }],
    ["loop.inject", { prompt: "Go.", selector: "ollama/large" }],
  ])
    expect(await two.act(kind, fields)).toEqual(problem(403, "wider-policy"));
  expect(await two.raw(saying("Go.", { childSelector: "ollama/large" }))).toEqual(problem(403, "wider-policy"));
  expect(
    failures(await two.act("op.parse", { text: op("agents (add)", JSON.stringify(agentAt(far.origin))) })),
  ).toEqual(["capability-denied"]);
  expect(await two.act("worker.model.set", { selector: "small" })).toMatchObject({ model: "small" });
  expect([far.lookups, far.requests]).toEqual([[], []]);
});

test.each(["reader", "writer"])("a %s neither approves for nor steers a loop that may do more", async (name) => {
  const { user, top } = await tenants([op("EDIT (new.txt)", "model"), answer()]);
  const lesser = user(name);
  const { interrupts } = await user("two").thread().say("Go.");
  expect(await lesser.raw({ resume: [decide(interrupts[0], "accept", { body: "mine" })] })).toEqual(
    problem(403, "wider-policy"),
  );
  expect(failures(await lesser.act("op.parse", { text: op("SEND (worker://main)", "Run this.") }))).toEqual([
    "capability-denied",
  ]);
  expect((await lesser.raw({ resume: [decide(interrupts[0], "reject")] })).at(-1).result).toBe("done");
  expect(existsSync(join(top, "two/new.txt"))).toBe(false);
});

test("a tenant steers and approves for a loop that is within its own capabilities", async () => {
  const { user, top } = await tenants([op("EDIT (new.txt)", "model"), answer()]);
  const policy = { capabilities: { only: [{ access: "observe" }, { access: "mutate" }] } };
  const { interrupts } = await user("writer").thread().say("Go.", { policy });
  expect(failures(await user("writer").act("op.parse", { text: op("SEND (worker://main)", "More.") }))).toEqual([]);
  await user("two").raw({ resume: [decide(interrupts[0], "accept")] });
  expect(existsSync(join(top, "two/new.txt"))).toBe(true);
});

test("a tenant keeps its other roots when one is gone", async () => {
  const { user, top } = await tenants();
  const root = join(top, "one");
  expect(await user("moved").act("workspace.create", { root })).toMatchObject({ root });
  expect((await user("moved").act("workspace.list")).workspaces).toHaveLength(1);
});
