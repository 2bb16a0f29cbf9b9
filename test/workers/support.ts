import type { EngineOptions, LogRow, RunOptions, Workspace } from "fenceline";
import { memoryStorage, type ScriptedReply, type SeenPacket, scriptedModel } from "fenceline/testing";
import { answer, op, testEngine } from "../support/harness.ts";

export const WAIT = op("WAIT");
export const work = (name: string, task = "Do your part.") => op(`WORK (worker://${name})`, task);
export const fork = (name: string, task = "Do your part.") => op(`FORK (worker://${name})`, task);
export const send = (name: string, text: string) => op(`SEND (worker://${name})`, text);
export const kill = (name: string) => op(`KILL (worker://${name})`);

type Step = ScriptedReply | ((packet: SeenPacket) => ScriptedReply | Promise<ScriptedReply>);
export type Scripts = Record<string, Step[]>;

/** A reply that never comes. */
export const never = () => new Promise<never>(() => {});

/** Something that one script waits for, and that another or the test lets happen. */
export function cue() {
  let give = () => {};
  const given = new Promise<void>((resolve) => {
    give = resolve;
  });
  return {
    give,
    given,
    /** Gives the cue, and then the reply. */
    with: (reply: Step) => (packet: SeenPacket) => {
      give();
      return typeof reply === "function" ? reply(packet) : reply;
    },
    /** Gives the reply once the cue has been given. */
    before: (reply: ScriptedReply) => () => given.then(() => reply),
  };
}

export function speakerOf({ user }: SeenPacket) {
  const [, name = "bare", turn = user] = /## Worker\nYou are worker:\/\/(\S+)\. This is turn (\S+)\./.exec(user) ?? [];
  return { name, turn };
}

/**
 * One model with a script for each worker, and one named `bare` for BARE. A turn that is asked for twice gets the same
 * step. Past its script, a worker waits for whatever it has running, and then answers "NAME done".
 */
export function crew(scripts: Scripts, options?: Parameters<typeof scriptedModel>[1]) {
  const turns = new Map<string, string[]>();
  const model = scriptedModel((packet) => {
    const { name, turn } = speakerOf(packet);
    const had = [...new Set([...(turns.get(name) ?? []), turn])];
    turns.set(name, had);
    const step = scripts[name]?.[had.indexOf(turn)];
    if (step === undefined) return /\n## Child (Workers|Streams)\n/.test(packet.user) ? WAIT : answer(`${name} done`);
    return typeof step === "function" ? step(packet) : step;
  }, options);
  const packetsOf = (name: string) =>
    model.packets.filter((packet) => speakerOf(packet).name === name).map(({ user }) => user);
  return Object.assign(model, { packetsOf });
}

export type Options = EngineOptions & { root?: string; run?: RunOptions };

/** A workspace for some scripts, with no files unless it is given a root. `reopen` is a restart. */
export async function stage(scripts: Scripts, { root, run, ...options }: Options = {}) {
  const model = crew(scripts);
  const storage = { ...memoryStorage(), close: async () => {} };
  const open = async (changes: EngineOptions = {}) => {
    const settings = { settleMs: 0, sandbox: "off", ...options.settings, ...changes.settings } as const;
    const engine = await testEngine({ storage, model, ...options, ...changes, settings });
    const workspace = await engine.workspace({ root, name: "w" });
    return {
      engine,
      workspace,
      model,
      start: (more?: RunOptions) => workspace.run("Do the task.", { proposals: "accept", ...run, ...more }),
      ...inspectors(workspace),
      reopen: (next?: EngineOptions) => engine.close().then(() => open(next)),
    };
  };
  return open();
}

/** Runs some scripts until the conversation ends or stops. */
export async function play(scripts: Scripts, options?: Options) {
  const staged = await stage(scripts, options);
  return { ...staged, result: await staged.start().result };
}

export const inspectors = (workspace: Workspace) => ({
  /** The rows of a worker's own operations of one kind. */
  did: async (worker: string, name: string) =>
    (await workspace.log(worker)).filter((row) => row.op === name && !row.origin),
  /** The rows that came to a worker from others, prompts aside. */
  heard: async (worker: string) =>
    (await workspace.log(worker)).filter((row) => row.origin === "worker" && !isPrompt(row)),
  statuses: async (worker: string) => (await workspace.loops(worker)).map(({ status }) => status),
});

export const isPrompt = ({ operands }: LogRow) => operands?.[0]?.startsWith("prompt:") ?? false;

export const kindOf = (row?: { problem?: { type: string } }) => row?.problem?.type.split(":").at(-1);

/** A row from another worker, in a line. */
export const brief = ({ facts, op, operands = [], status, display, body }: LogRow) =>
  [facts?.source, op, ...operands, status, display ?? body?.text].filter(Boolean).join(" ");
