// The process that is measured: the library, or the command line with the arguments that follow.
// Its figures go to stderr, on a line of their own: at its exit, and for the library or the server, when stdin asks.
import { writeSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { startMeter } from "./meter.mjs";

const lap = startMeter();
const report = (more) => writeSync(2, `\nfigures ${JSON.stringify({ ...lap(), ...more })}\n`);
const requests = () => createInterface({ input: process.stdin });

async function library({ options, root, name }) {
  const engine = await (await import("../../dist/node.js")).createEngine(options);
  let opened;
  const workspace = async () => (opened ??= await engine.workspace({ root, name }));
  const concluded = async (run) => {
    const { status, problem } = await run.result;
    if (status !== 200) throw new Error(`${status}: ${problem?.detail}`);
  };
  const calls = {
    do: async (text) => (await (await workspace()).do(text)).map(({ status, problem }) => ({ status, problem })),
    run: async () => concluded((await workspace()).run("Go on.", { proposals: "accept" })),
    review: async () => concluded((await workspace()).run("Go on.", { onProposal: ({ accept }) => accept() })),
    flow: async (flow) => concluded(await engine.flow(await workspace(), flow, "Go.")),
    room: async (room) => concluded(await engine.room(await workspace(), room, "Go.")),
    undo: async () => void (await (await workspace()).undo()),
    log: async () => (await (await workspace()).log()).length,
    turns: async () => (await (await workspace()).turns()).length,
    turn: async (turn) => (await (await workspace()).turn(turn)).weight,
    fork: async (after) => void (await (await workspace()).fork({ after })),
    workspaces: async () => (await engine.workspaces()).length,
    inspect: async () => void (await (await engine.policy()).inspect()),
    async digest() {
      for await (const _ of engine.digest({ workspace: name }));
    },
  };
  report();
  for await (const line of requests()) {
    const [kind, input] = JSON.parse(line);
    lap();
    report(
      await calls[kind](input).then(
        (value) => ({ value }),
        ({ message }) => ({ error: message }),
      ),
    );
  }
  await engine.close();
}

const [, , command, setup] = process.argv;
if (command === "library") await library(JSON.parse(setup));
else {
  if (command === "serve")
    requests()
      .on("line", () => report())
      .on("close", () => process.kill(process.pid));
  process.on("exit", () => report());
  await import("../../dist/cli.js");
}
