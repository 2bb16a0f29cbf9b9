import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import {
  createEngine,
  type ProposalEvent,
  type Run,
  type RunResult,
  type Storage,
  type Workspace,
} from "fenceline/core";
import { type SeenPacket, scriptedModel } from "fenceline/testing";
import { expect, test } from "vitest";
import { answer, op } from "../support/harness.ts";
import { fork, kill, kindOf, send, speakerOf, WAIT, work } from "./support.ts";
import { type Dice, dice, FOREVER, world } from "./world.ts";

const SEEDS = Number(process.env.SIMULATION_SEEDS ?? 1000);
const NAMES = ["a", "b", "c", "d"];
const STEP_LIMIT = 5000;

const failure = (kind: "fatal" | "quota") => ({
  failure: { kind, problem: { type: kind, title: "", status: 502, detail: "" } },
});

/** Replies at random while `fuel` lasts, and then winds up. Every text is unique, so that it can be traced. */
function improviser(random: Dice, fuel: number, branches: boolean) {
  let [left, count] = [fuel, 0];
  const born = ["main"];
  const spawn = (how: (name: string) => string) => () => how(born[born.push(NAMES[born.length - 1] ?? "a") - 1]);
  const moves = [
    spawn(work),
    spawn(work),
    spawn(fork),
    spawn(branches ? (name) => op(`WORK (worker://${name}) [{"branch":"${name}"}]`, "Go.") : work),
    () => send(random.pick(born), `message ${++count}`),
    () => send(random.pick(born), `message ${++count}`),
    () => kill(random.pick(born)),
    // It is never polled, so a wake-up that is lost is a deadlock.
    () => op("job <-1,0>", `job ${++count}`),
  ];
  return ({ user }: SeenPacket) => {
    const conclusion = answer(`answer ${++count}`);
    if (left-- <= 0) return /\n## Child /.test(user) ? WAIT : conclusion;
    if (random.chance(0.08)) return failure(random.pick(["fatal", "quota"] as const));
    const program = Array.from({ length: 1 + random.below(3) }, () => random.pick(moves)());
    return program.join("") + random.pick(["", WAIT, WAIT, op("WAIT <1>"), conclusion]);
  };
}

/** Runs one conversation to its end, under a host that prompts, cancels, walks away, restarts and crashes. */
async function simulate(seed: number) {
  const random = dice(seed);
  const [place, branches] = [world(random), seed % 4 === 0];
  const [reply, outcomes] = [improviser(random, 4, branches), [] as RunResult[]];
  let [host, calls, meddling] = [
    {} as { engine: ReturnType<typeof createEngine>; workspace?: Workspace },
    new Set<unknown>(),
    3,
  ];
  let fault: unknown;

  const model = scriptedModel(async (packet) => {
    const [{ name }, { branch }] = [speakerOf(packet), place.git];
    if (calls.size === 0) fault ??= `${name} called the model with no run under way`;
    if (branch !== "main" && name === "main") fault ??= `main took a turn on the branch ${branch}`;
    await place.later();
    return reply(packet);
  });
  /** Something that the host is waiting for. It must settle, unless the process crashes. */
  const expecting = (call: Promise<unknown>, among = calls) => {
    among.add(call);
    const tolerated = ["engine-closed", "no-such-proposal", "workspace-held", "recovery-required"];
    call
      .catch((error) => {
        if (!tolerated.includes(kindOf(error) ?? "")) fault ??= error;
      })
      .finally(() => among.delete(call));
  };
  const open = async () => {
    const settings = { leaseMs: FOREVER, loopTimeoutMs: -1, branchDelegation: branches, filesItems: 0 };
    const opening = { engine: createEngine({ ports: place.ports(), model, settings }) } as typeof host;
    host = opening;
    opening.workspace = await opening.engine.workspace({ name: "w", root: branches ? "/shop" : undefined });
  };
  const reviewer = (among = calls) => ({
    onProposal(proposal: ProposalEvent) {
      if (random.chance(0.25)) throw new Error("Nobody is there.");
      void place.later().then(() => expecting(proposal.accept(), among));
    },
  });
  const follow = (run: Run) => expecting(run.result.then((result) => outcomes.push(result)));
  const meddles = [
    (workspace: Workspace) => follow(workspace.run("Also this.", reviewer())),
    (workspace: Workspace) => expecting(workspace.cancel()),
    (workspace: Workspace) => expecting(workspace.do(kill(random.pick(NAMES)))),
    () => {
      host.workspace = undefined;
      expecting(host.engine.close().then(open));
    },
    async () => {
      await place.crash();
      calls = new Set();
      expecting(open());
    },
  ];

  expecting(open());
  for (let [steps, started, undisturbedAt] = [0, false, -1]; ; steps++) {
    assert.ok(steps < STEP_LIMIT, "it never comes to an end");
    // Mostly all that can happen does; sometimes the next thing cuts in.
    const settles = random.chance(0.7);
    if (settles) await setImmediate();
    else for (let ticks = random.below(40); ticks > 0; ticks--) await undefined;
    if (fault) throw fault;

    const { workspace } = host;
    if (started && workspace && meddling > 0 && random.chance(0.04)) {
      meddling--;
      await random.pick(meddles)(workspace);
    } else if (workspace && calls.size === 0) {
      if (meddling === undisturbedAt && kindOf(outcomes.at(-1)) === "nothing-to-resume") break;
      undisturbedAt = meddling;
      if (kindOf({ problem: outcomes.at(-1)?.reason }) === "recovery-required") place.git.changes = 0;
      follow(started ? workspace.resume(reviewer()) : workspace.run("Do the task.", reviewer()));
      started = true;
    } else assert.ok(place.step() || !settles, "deadlock");
  }
  return { place, outcomes, packets: model.packets };
}

// biome-ignore lint/suspicious/noExplicitAny: stored JSON
type Fact = Record<string, any>;

async function journalOf(database: Storage) {
  const [names, workers] = [await database.list("worker/"), new Map<string, Fact[]>()];
  for (const name of names.ok ? names.value : []) {
    const records = await database.read(name, 0);
    workers.set(name.split("/")[2], records.ok ? records.value.flatMap((record) => JSON.parse(record)) : []);
  }
  return workers;
}

const isResult = (draft: Fact) => draft.op === "SEND" && !draft.operands;

function checkJournal(workers: Map<string, Fact[]>, packets: SeenPacket[]) {
  const all = [...workers.values()].flat();
  // A client's program that was cut short is closed by the next one.
  for (const [name, facts] of [...workers].filter(([name]) => name !== "client")) {
    const of = (type: string) => facts.filter((fact) => fact.type === type);
    const loops = of("loop.queued").map(({ loop }) => loop);
    assert.deepEqual(
      facts.flatMap(({ type, loop }) => (type === "loop.queued" || type === "loop.ended" ? `${type} ${loop}` : [])),
      loops.flatMap((loop) => [`loop.queued ${loop}`, `loop.ended ${loop}`]),
      `each loop of ${name} ends once, before the next begins`,
    );

    const delivered = all.filter(
      ({ type, draft }) => type === "arrived" && isResult(draft) && draft.facts.source === `worker://${name}`,
    );
    assert.deepEqual(
      delivered.map(({ draft }) => `${draft.status} ${draft.body?.text ?? ""}`).sort(),
      name === "main"
        ? []
        : of("loop.ended")
            .map(({ ending }) => `${ending.status} ${ending.content ?? ""}`)
            .sort(),
      `each result of ${name} is delivered once`,
    );

    let isLive = false;
    for (const { type, draft } of facts) {
      if (type === "loop.queued" || type === "loop.ended") isLive = type === "loop.queued";
      assert.ok(isLive || type !== "arrived" || !isResult(draft), `a result came to ${name} after it had finished`);
    }

    // Whatever had come for a loop by the time that it concluded was in a packet, and only once.
    const concluded = facts.findLastIndex(({ type, ending }) => type === "loop.ending" && ending.status === 200);
    const last = packets.findLast((packet) => speakerOf(packet).name === name)?.user ?? "";
    const heeded = of("loop.ended").flatMap(({ loop, ending }) => (ending.status === 200 ? loop : []));
    // A message that comes too late for one loop moves to the next.
    const loopOf = new Map(of("prompt").map(({ text, loop }) => [text, loop]));
    for (const { type, draft, text } of facts.slice(0, Math.max(0, concluded))) {
      const news = type === "arrived" && isResult(draft) && draft.status === 200 && draft.body.text;
      const message = type === "prompt" && text.startsWith("message") && heeded.includes(loopOf.get(text)) && text;
      if (news || message)
        assert.equal(`${last}\n`.split(`\n1:${news || message}\n`).length, 2, `${name} saw ${news || message}`);
    }
  }
}

test(`over ${SEEDS} seeds, every loop ends once, no result is lost and nothing deadlocks`, async () => {
  const seen = new Set<string | undefined>();
  for (let seed = 1; seed <= SEEDS; seed++) {
    try {
      const { place, outcomes, packets } = await simulate(seed);
      const workers = await journalOf(place.database);
      checkJournal(workers, packets);
      assert.deepEqual([...place.jobs.running], [], "no command outlives its loop");
      assert.ok(
        [...place.jobs.starts.values()].every((starts) => starts === 1),
        "no command runs twice",
      );
      const endings = [...workers.values()].flat().flatMap(({ ending }) => ending ?? []);
      assert.ok(
        place.git.branch === "main" || endings.some(({ branch }) => branch?.stranded),
        "the checkout is put back",
      );
      assert.ok(!outcomes.some((result) => kindOf(result) === "engine-fault"), "the engine does not fail");

      for (const { reason } of outcomes) seen.add(kindOf({ problem: reason }));
      for (const ending of endings) seen.add(ending.branch?.tip ? "branch" : kindOf(ending));
    } catch (cause) {
      throw new Error(`Seed ${seed}: ${cause}`, { cause });
    }
  }
  // The seeds do get to the hard places.
  const places = ["awaiting-decision", "quota", "engine-closed", "recovery-required", "branch", "cancelled", "fatal"];
  expect([...seen]).toEqual(expect.arrayContaining(places));
});
