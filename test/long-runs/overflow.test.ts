import { join } from "node:path";
import { scriptedModel } from "fenceline/testing";
import { describe, expect, test } from "vitest";
import { answer, op, project, testEngine } from "../support/harness.ts";
import { modelServer, type RecordedRequest, type Reply } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import {
  budgetOf,
  kindOf,
  plain,
  play,
  prose,
  rowsOf,
  served,
  tokensOf,
  turnOf,
  WIRES,
  watch,
  windowWithRoom,
} from "./support.ts";

const TREE = { "a.txt": prose(4000), "AGENTS.md": "Use tabs.\n" };
/** Room for about nine pages. */
const small = () => windowWithRoom(9000);
const page = (index: number, lines = 40) => op(`READ (a.txt) <${index * 40 + 1},${index * 40 + lines}>`);
const pages = (count: number) => (_: unknown, index: number) => (index < count ? page(index) : answer());
const reports = (log) => log.filter(({ tags }) => tags?.includes("overflow")).map(({ body }) => body.text);
const shows = (packet: string, index: number) => packet.includes(`>line ${index * 40 + 1} of`);

test("the first overflow folds only the newest results, asks the model, and costs neither a turn nor a strike", async () => {
  const script = [page(0), op("NOTE", "my plan") + page(1, 190) + page(6, 190), answer()];
  const { result, packets, log } = await play(TREE, script, {
    ...(await small()),
    settings: { maxTurns: 3, maxStrikes: 1 },
  });
  expect([result.status, packets.map(turnOf)]).toEqual([200, [2, 3, 5]]);
  const rows = rowsOf(packets[2]);
  for (const address of ["1/3/2/READ", "1/3/3/READ"])
    expect(rows[address]).toMatchObject({ body: "", facts: { tags: ["overflow"] } });
  expect([shows(packets[2], 0), rows["1/3/1/NOTE"].body]).toEqual([true, "1:my plan"]);
  expect(reports(log)).toEqual([expect.stringMatching(/1\/3\/2\/READ to .*1\/3\/3\/READ.*unread.*Make room/)]);
  expect(rows["1/4/1/NOTE"].body).toContain("Make room");
});

test("a model that curates when asked is asked again the next time", async () => {
  let read = 0;
  const script = ({ user }) =>
    /Make room/.test(user) ? op("KILL (log:///1/[3-999])") : read < 20 ? page(read++) : answer();
  const { result, log } = await play(TREE, script, await small());
  expect(result.status).toBe(200);
  expect(reports(log).length).toBeGreaterThan(1);
  for (const report of reports(log)) expect(report).toContain("Make room");
});

test("if it does not, the oldest bodies are folded down to 60%, and it misses no more results", async () => {
  const { packets, log } = await play(TREE, pages(12), await small());
  expect(reports(log).slice(0, 2)).toEqual([
    expect.stringContaining("Make room"),
    expect.stringMatching(/older rows \(log:\/\/\/1\/1\/\d\/\w+ to log:\/\/\/1\/\d\/\d\/READ\) had to be folded/),
  ]);
  const relieved = packets.find((packet) => packet.includes("older rows")) as string;
  expect(Number(/\((\d+)%\)/.exec(relieved)?.[1])).toBeLessThanOrEqual(61);
  expect(packets.slice(1).filter((packet, index) => !shows(packet, index))).toHaveLength(1);
});

test("to OPEN what did not fit is no way to make room, so the engine makes it", async () => {
  const script = [page(0, 200), page(10, 200), op("OPEN (log:///1/3/1)"), answer()];
  const { packets } = await play(TREE, script, await small());
  expect([2, 3].map((index) => [shows(packets[index], 0), shows(packets[index], 10)])).toEqual([
    [true, false],
    [false, true],
  ]);
});

test("a result that could never fit is folded alone", async () => {
  const huge = op("READ (a.txt) <1,-1>");
  const { packets } = await play(TREE, [huge, op("NOTE", "my plan") + huge + page(3), answer()], await small());
  expect([shows(packets[2], 0), shows(packets[2], 3)]).toEqual([false, true]);
  expect(packets[2]).toMatch(/1:my plan.*1 new row \(log:\/\/\/1\/4\/2\/READ\).*READ a smaller part/s);
});

test("old rows leave the packet and stay within reach, while the task, instructions and notes remain", async () => {
  const script = (_: unknown, index: number) =>
    [op("NOTE", "my plan") + page(0)][index] ??
    (index < 95 ? page(index) : index === 95 ? op("OPEN (log:///1/2/3)") + op("READ (log:///1/3/1) <1>") : answer());
  const { packets, log } = await play(TREE, script, await small());
  const [before, after] = packets.slice(-2).map(rowsOf);
  expect(before).not.toHaveProperty("1/2/3/READ");
  expect(packets.at(-2)).toMatch(
    /1:Use tabs\..*1:Do the task\..*1:my plan.*results up to log:\S+ are no longer shown/s,
  );
  expect(after["1/2/3/READ"].numbers).toHaveLength(40);
  expect(log.findLast(({ op }) => op === "READ")?.body?.text).toMatch(/^line 41 /);
});

test("a model that only ever adds notes loses the oldest, and goes on seeing its results", async () => {
  const script = (_: unknown, index: number) =>
    index < 80 ? op("NOTE", prose(8, `note${index}`)) + page(index) : answer();
  const { result, packets } = await play(TREE, script, await small());
  expect(result.status).toBe(200);
  expect(packets.slice(1).filter((packet, index) => !shows(packet, index))).toHaveLength(1);
  expect(packets.at(-1)).toMatch(/1:Use tabs\..*1:Do the task\..*1:note79 /s);
  expect(packets.at(-1)).not.toContain("note0 ");
});

test("a conversation of many long prompts outlives its window", async () => {
  const { workspace, model } = await play(TREE, () => answer(), await small());
  for (let loop = 0; loop < 12; loop++) {
    expect((await workspace.run(prose(100, `wish${loop}`)).result).status).toBe(200);
    expect(model.packets.at(-1)?.user).toContain(`wish${loop} 100 `);
  }
});

test("project instructions that are larger than the window are shown in part, and the model is told", async () => {
  const { result, packets } = await play({ "AGENTS.md": prose(2000, "rule") }, [answer()], await small());
  expect(result.status).toBe(200);
  expect(packets[0]).toMatch(/1:rule 1 .*1:Do the task\..*too long to show whole/s);
});

test.each([
  ["a policy", { policy: prose(2000) }, /instructions weigh \d+, .* room for 12000 \(a window of 16000 tokens, 4000 /],
  ["the room kept for the response", { outputReserve: 20_000 }, /window of 16000 tokens, 20000 of them kept/],
])("when %s fills the window, nothing is sent or put away, and the result says why", async (_name, settings, says) => {
  const { result, packets, log } = await play(TREE, [answer()], { contextWindow: 16_000, settings });
  expect([result.status, packets, reports(log)]).toEqual([413, [], []]);
  expect(result.problem?.detail).toMatch(says);
});

/** A server whose real window is smaller than the engine believes. */
function narrow(window: number, wording: string, count = 30) {
  const refused: RecordedRequest[] = [];
  let answered = 0;
  const replies = (request: RecordedRequest): Reply => {
    if (tokensOf(request) <= window) return answered < count ? page(answered++) : answer();
    refused.push(request);
    return { status: 400, body: { error: { type: "invalid_request_error", message: wording } } };
  };
  return { replies, refused };
}

describe.each(WIRES)("a window that is learned on the %s wire", (wire) => {
  test.each([
    ["names its window", "This model's maximum context length is 8000 tokens."],
    ["names none", "context_length_exceeded"],
    ["names the window that was believed", "prompt is too long: 100001 tokens > 100000 maximum"],
  ])("from a server that %s is kept, and no request is sent twice", async (_name, wording) => {
    const { replies, refused } = narrow(8000, wording);
    const { start, requests } = await served(TREE, { wire, replies, settings: { contextWindow: 100_000 } });
    const { result, notices } = await watch(start());
    expect([result.status, refused.length]).toEqual([200, 1]);
    expect(new Set(requests.map(({ body }) => body)).size).toBe(requests.length);
    expect(notices).toMatchObject([{ kind: "window_learned", message: expect.stringContaining(wording) }]);
  });

  test("ends the loop within three tries if nothing is small enough, and does not spoil the next", async () => {
    let limit = 0;
    const replies = (request: RecordedRequest) => narrow(limit, "context_length_exceeded", 0).replies(request);
    const { workspace, requests } = await served(TREE, { wire, replies });
    const { status, problem } = await workspace.run(prose(4000, "wish")).result;
    expect([status, problem?.detail]).toEqual([413, expect.stringContaining("context_length_exceeded")]);
    const sizes = requests.map(({ body }) => body.length);
    expect(sizes.length).toBeLessThanOrEqual(3);
    expect(sizes).toEqual([...new Set(sizes)].sort((a, b) => b - a));

    limit = Infinity;
    expect((await workspace.run("Again.").result).status).toBe(200);
    expect(budgetOf(requests.at(-1)?.user as string)).toBeGreaterThan(90_000);
  });
});

test("a prompt that was sent whole is cut to its share once the window is known", async () => {
  const server = await modelServer({ replies: narrow(16_000, "The maximum context length is 16000.", 0).replies });
  const { workspace } = await project(TREE, { ...plain(TREE), model: { name: "local", baseUrl: server.url } });
  expect((await workspace.run(prose(4000, "wish")).result).status).toBe(200);
  expect(server.requests.map(({ user }) => [user.includes("wish 1 "), user.includes("wish 4000 ")])).toEqual([
    [true, true],
    [true, false],
  ]);
});

test("a learned window survives a restart, and lapses when another is stated", async () => {
  const { replies, refused } = narrow(8000, "The maximum context length is 8000.", 15);
  const [server, storage, { root, settings }] = [await modelServer({ replies }), join(scratch(), "a.db"), plain(TREE)];
  const budgets = [];
  for (const contextWindow of [100_000, 100_000, 64_000]) {
    const engine = await testEngine({
      storage,
      settings,
      model: { name: "local", baseUrl: server.url, contextWindow },
    });
    await (await engine.workspace({ root, name: "shop" })).run("Go.").result;
    await engine.close();
    budgets.push(budgetOf(server.requests.at(-1)?.user as string));
  }
  expect([refused.length, budgets.map((budget) => budget < 12_000)]).toEqual([1, [true, true, false]]);
});

test("a model whose limits cannot be had still runs", async () => {
  const model = { ...scriptedModel([answer()]), limits: () => Promise.reject(new Error("offline")) };
  const { workspace } = await project(TREE, { ...plain(TREE), model });
  expect((await workspace.run("Go.").result).status).toBe(200);
});

describe("Ollama, which cuts a long prompt and says nothing", () => {
  async function ollama(window: number, settings = {}) {
    let answered = 0;
    const server = await modelServer({
      replies: (request) =>
        tokensOf(request) > window
          ? { text: op("EDIT (misled.txt)", "x"), usage: { input: window / 2, output: 5 } }
          : answered < 20
            ? page(answered++)
            : answer(),
    });
    const setup = await project(TREE, plain(TREE, { model: "ollama/qwen3", baseUrl: server.url, ...settings }));
    return { ...setup, ...(await watch(setup.workspace.run("Go.", { proposals: "accept" }))) };
  }

  test.each([4096, 8192])(
    "is caught at %i tokens, the reply does not run, and the task is finished",
    async (window) => {
      const { result, notices, read } = await ollama(window);
      expect(result.status).toBe(200);
      expect(notices).toMatchObject([{ message: expect.stringMatching(/silently truncated.*OLLAMA_CONTEXT_LENGTH/) }]);
      expect(() => read("misled.txt")).toThrow();
    },
  );

  test("is named as the cause when the instructions do not fit", async () => {
    const { problem } = (await ollama(2048, { policy: prose(200) })).result;
    expect([kindOf(problem), problem?.detail, problem?.recovery]).toEqual([
      "context-overflow",
      expect.stringContaining("Ollama silently truncated"),
      expect.stringContaining("OLLAMA_CONTEXT_LENGTH"),
    ]);
  });
});
