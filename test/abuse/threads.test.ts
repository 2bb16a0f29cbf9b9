import { expect, test, vi } from "vitest";
import { answer, converse, foundPaths, op, project } from "../support/harness.ts";
import { governing } from "../support/policy.ts";

/** While `armed`, a worker is killed as it is handed its work. Under Bun the workers are processes. */
const killer = vi.hoisted(() => ({ armed: false }));

vi.mock("node:worker_threads", async (original) => {
  const real = await original();
  class Worker extends real.Worker {
    postMessage(message) {
      if (killer.armed) void this.terminate();
      else super.postMessage(message);
    }
  }
  return { ...real, Worker };
});

vi.mock("node:child_process", async (original) => {
  const real = await original();
  function fork(...args) {
    const child = real.fork(...args);
    const send = child.send.bind(child);
    return Object.assign(child, { send: (message) => (killer.armed ? child.kill("SIGKILL") : send(message)) });
  }
  return { ...real, fork };
});

async function whileKilling(work) {
  killer.armed = true;
  return work().finally(() => {
    killer.armed = false;
  });
}

test("a search whose worker is killed says so, and the next has a new one", async () => {
  const { one } = await project({ "a.js": "export function total() {}\n" });
  const find = () => one("FIND (*.js)", "&total");
  const { problem } = await whileKilling(find);
  expect(problem).toMatchObject({ status: 500, detail: expect.stringContaining("worker ended") });
  expect(foundPaths(await find())).toEqual(["a.js"]);
});

test("a policy script whose worker is killed permits nothing, and answers again in a new one", async () => {
  const delegate = [op("WORK (worker://ann)", "Look."), answer()];
  const { engine, workspace } = await converse({}, [answer(), ...delegate, ...delegate]);
  const { activate } = await governing(engine);
  await activate({ "shape-fanout.js": 'export default () => ({ kind: "narrow", limits: { "max-children": 0 } });' });
  async function refusal() {
    await workspace.run("Delegate.").result;
    return (await workspace.log()).findLast((row) => row.op === "WORK").problem;
  }

  expect((await whileKilling(refusal)).detail).toContain("The policy worker ended");
  expect((await refusal()).status).toBe(429);
  expect(await workspace.workers()).toHaveLength(1);
});
