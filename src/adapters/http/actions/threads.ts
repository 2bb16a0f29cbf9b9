import * as v from "valibot";
import type { LogRow, Workspace } from "../../../core/api.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { parseTarget, render } from "../../../parser/index.ts";
import { Name, Path, Terms } from "../input.ts";
import { wireRow } from "../messages.ts";
import { boundOf, programOptions, runOptions } from "../narrowing.ts";
import { type Action, action, Limit, type Scene } from "./action.ts";

/** A page of the log ends early once its bodies hold this much. */
const PAGE_CHARS = 2 * 1024 * 1024;

const Text = v.pipe(v.string(), v.regex(/\S/, "It is blank"));

/** Statements are built and rendered, so that nothing in a client's text can end a fence or a target. */
const BARE = { target: null, scope: null, metadata: null, matcher: null, aside: null, doubt: null, body: null };
const position = { line: 1, column: 0 };

function pageOf(log: LogRow[], after: string | undefined, limit: number): { rows: LogRow[]; next?: string } {
  const from = log.findIndex(({ address }) => address === after) + 1;
  if (after !== undefined && from === 0)
    throw refusal(404, "no-such-row", `The log has no row ${after}.`, "Give a row's `address`.");
  let chars = 0;
  const rows = log
    .slice(from, from + limit)
    .map(wireRow)
    .filter(({ body }) => {
      chars += body?.text.length ?? 0;
      return chars <= PAGE_CHARS;
    });
  return { rows, next: from + rows.length < log.length ? rows.at(-1)?.address : undefined };
}

async function runProgram(text: string, thread: Workspace, { engine, caller, signal }: Scene): Promise<object> {
  const rows = await thread.do(text, { ...(await programOptions(thread, caller, engine.settings)), signal });
  return { rows: rows.filter(({ op }) => op !== "ops").map(wireRow) };
}

async function look(text: string, thread: Workspace, { caller }: Scene): Promise<object> {
  return { rows: (await thread.look(text, { capabilities: boundOf(caller) })).map(wireRow) };
}

export const THREAD_ACTIONS: Record<string, Action> = {
  "loop.inject": action(
    "thread",
    "Steers the unfinished loop, or starts one, without following it. Gives its `loop` number. An `id` is sent once",
    { prompt: Text, id: v.optional(Name), ...Terms.entries },
    async ({ prompt, id: promptId, ...terms }, thread, { engine, runs, caller }) => {
      const options = { ...runOptions(terms, caller, engine.settings), promptId };
      const run = await runs.prompt(thread, prompt, options, terms.childSelector);
      return { loop: (await run.started).loop };
    },
  ),
  "loop.cancel": action(
    "thread",
    "Ends the unfinished loop. `cancelled` says whether there was one",
    {},
    async (_, thread) => {
      const cancelled = (await thread.standing()).state !== "idle";
      if (cancelled) await thread.cancel();
      return { cancelled };
    },
  ),
  "run.fork": action(
    "thread",
    "Starts a thread that remembers this one, up to the turn `after` (loop/turn) if given. Gives its `threadId`",
    { name: v.optional(Name), after: v.optional(Name) },
    async (options, thread) => {
      if (options.name === thread.name)
        throw refusal(409, "name-taken", "The workspace's name stands for its main thread.", "Choose another.");
      return { threadId: (await thread.fork(options)).worker };
    },
  ),
  "log.read": action(
    "thread",
    "Gives `rows` of the thread's log, or of another `worker`'s. If there are more, `next` is the `after` for them",
    { worker: v.optional(Name), after: v.optional(Name), limit: Limit },
    async ({ worker, after, limit }, thread) => pageOf(await thread.log(worker), after, limit),
  ),
  "entry.read": action(
    "thread",
    "Gives the `rows` of a READ of the whole of a file or other address, and logs nothing",
    { target: v.pipe(Path, v.regex(/^[^\r\n]*$/, "It has a line break")) },
    ({ target }, thread, scene) => {
      const selection = { target: parseTarget(target) ?? null, scope: { marks: [1, -1] } };
      return look(render({ ...BARE, ...selection, op: "READ", position }), thread, scene);
    },
  ),
  "op.look": action(
    "thread",
    "Gives the `rows` of one fenced READ, and logs nothing",
    { text: Text },
    ({ text }, thread, scene) => look(text, thread, scene),
  ),
  "op.parse": action(
    "thread",
    "Runs fenced operations as the client, and gives their `rows`",
    { text: Text },
    ({ text }, thread, scene) => runProgram(text, thread, scene),
  ),
  "op.exec": action(
    "thread",
    "Runs a shell command as the client, and gives its `rows`",
    { command: Text },
    ({ command }, thread, scene) =>
      runProgram(render({ ...BARE, op: "EXEC", executor: "sh", body: command, position }), thread, scene),
  ),
};
