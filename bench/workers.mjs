// What a fork costs, of a short worker and of a long one, with the journal on disk.
//   npm run build && node bench/workers.mjs
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createEngine } from "../dist/node.js";

const [LENGTHS, WARM_UP, SAMPLES] = [[10, 1000], 20, 200];
const folder = mkdtempSync(join(tmpdir(), "fenceline-bench-"));
const op = (heading, body = "") => `\`\`\`${heading}\n${body}\n\`\`\`\n`;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** A model that reads only the end of a packet, so that it costs the same however long the log is. */
function modelOf(reply) {
  const route = { provider: "bench", model: "model" };
  return {
    ...route,
    limits: async () => ({}),
    generate: async ({ packet }) => ({
      outcome: { kind: "reply", text: reply(packet.tail), reasoning: "", cutOff: false },
      accounting: { ...route, outcome: "response", cost: { kind: "unknown", reason: "It is scripted." } },
    }),
  };
}

async function subject(turns) {
  const storage = join(folder, `${turns}.db`);
  const marks = { forked: 0, asked: 0 };
  let written = 0;
  const model = modelOf((tail) => {
    if (tail.includes("## Parent Worker")) marks.asked = performance.now();
    else if (/This is turn 1\//.test(tail) && ++written < turns)
      return (
        op("NOTE", `Finding ${written}. `.repeat(20)) +
        op(`EDIT (worker://~/notes/${written % 50}.md) <-1>`, `${written}`)
      );
    else if (/This is turn 2\/1\./.test(tail)) {
      marks.forked = performance.now();
      return op("FORK", "Take it from here.") + op("WAIT");
    }
    return op("KILL", "Done.");
  });
  const open = async () => {
    const engine = await createEngine({ storage, model });
    return { engine, workspace: await engine.workspace({ name: "bench" }) };
  };
  const conclude = async (run) => {
    const { status, problem } = await run.result;
    if (status !== 200) throw new Error(`The run gave ${status}: ${problem?.detail}`);
  };

  const first = await open();
  await conclude(first.workspace.run("Work."));
  await first.engine.close();
  const [sizeBefore, { engine, workspace }] = [statSync(storage).size, await open()];
  const times = { FORK: [], host: [], rewind: [] };
  const timed = async (name, action) => {
    const start = performance.now();
    const value = await action();
    times[name].push(performance.now() - start);
    return value;
  };

  return {
    /** Each FORK is made from a conversation of its own, so the source is as long every time. */
    async sample() {
      const source = await timed("host", () => workspace.fork());
      await conclude(source.run("Fork."));
      times.FORK.push(marks.asked - marks.forked);
    },
    async figures() {
      const lines = (await engine.export("bench")).filter((line) => JSON.parse(line).worker === "main-fork-1-fork-1");
      await engine.close();
      const growth = (statSync(storage).size - sizeBefore) / times.FORK.length;
      const last = await open();
      for (let round = 0; round < 9; round++) await timed("rewind", () => last.workspace.fork({ after: `1/${turns}` }));
      await last.engine.close();
      return {
        "FORK, until the child's first request (ms)": median(times.FORK.slice(WARM_UP)),
        "the child's whole journal (bytes)": Buffer.byteLength(lines.join("")),
        "database growth a sample, source's loop included (bytes)": growth,
        "workspace.fork() (ms)": median(times.host.slice(WARM_UP)),
        "workspace.fork({ after }), which replays the source (ms)": median(times.rewind),
      };
    },
  };
}

try {
  const subjects = [await subject(LENGTHS[0]), await subject(LENGTHS[1])];
  // They take turns, so that a busy moment costs both alike.
  for (let round = 0; round < WARM_UP + SAMPLES; round++) for (const each of subjects) await each.sample();
  const [short, long] = [await subjects[0].figures(), await subjects[1].figures()];
  const row = (name) => ({
    [`${LENGTHS[0]} turns`]: Number(short[name].toFixed(2)),
    [`${LENGTHS[1]} turns`]: Number(long[name].toFixed(2)),
    ratio: Number((long[name] / short[name]).toFixed(2)),
  });
  console.table(Object.fromEntries(Object.keys(short).map((name) => [name, row(name)])));
} finally {
  rmSync(folder, { recursive: true });
}
