import * as v from "valibot";
import type { Workspace } from "../../../core/api.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { parseTarget, render, type Target } from "../../../parser/index.ts";
import { Name, Path, Terms } from "../input.ts";
import { wireRow } from "../messages.ts";
import { boundOf, checkApprover, programOptions, runOptions } from "../narrowing.ts";
import { type Action, action, type Scene } from "./action.ts";

const Text = v.pipe(v.string(), v.regex(/\S/, "It is blank"));

/** Statements are built and rendered, so that nothing in a client's text can end a fence or a target. */
const BARE = { target: null, scope: null, metadata: null, matcher: null, aside: null, doubt: null, body: null };
const position = { line: 1, column: 0 };

const readingOf = (target: Target | null, marks: number[]): string =>
  render({ ...BARE, op: "READ", target, scope: { marks }, position });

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
  "proposal.read": action(
    "thread",
    "Gives the `path` and `text` of the file as the proposal with this interrupt `id` would leave it, to amend",
    { id: Name },
    async ({ id }, thread, scene) => {
      await checkApprover(thread, scene.caller);
      const file = await thread.proposed(id.replace(/^prop:/, ""));
      // A diff shows only part of a file. The rest is for a caller who may READ it, which this throws unless it may.
      await look(readingOf({ kind: "local", raw: file.path }, [1]), thread, scene);
      return file;
    },
  ),
  "entry.read": action(
    "thread",
    "Gives the `rows` of a READ of the whole of a file or other address, and logs nothing",
    { target: v.pipe(Path, v.regex(/^[^\r\n]*$/, "It has a line break")) },
    ({ target }, thread, scene) => look(readingOf(parseTarget(target) ?? null, [1, -1]), thread, scene),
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
