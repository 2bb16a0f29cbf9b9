import type { Engine, ProposalPolicy, UndertakingOptions, UndertakingRun, Workspace } from "../../core/api.ts";
import { refusal } from "../../core/contracts/result.ts";
import { askedTerms } from "./commands/run.ts";
import { readJsonFile } from "./config.ts";
import { misuse } from "./flags.ts";
import { type Entry, watch } from "./follow.ts";
import { earlierWorkspace, type Invocation, withEngine, workspaceFor } from "./invocation.ts";
import { report } from "./outcome.ts";
import { readStdin } from "./terminal.ts";

/** What differs between `flow` and `room` on the command line. */
export interface Kind<Definition> {
  name: "flow" | "room";
  start(
    engine: Engine,
    workspace: Workspace,
    definition: Definition | string,
    input: string,
    options: UndertakingOptions,
  ): Promise<UndertakingRun<unknown>>;
  resume(
    engine: Engine,
    workspace: Workspace,
    id: string,
    options: UndertakingOptions,
  ): Promise<UndertakingRun<unknown>>;
  /** Tells the user of something that has been settled. */
  show(entry: Entry): void;
}

/** A word that looks like a path is a file. Any other names something that an active package carries. */
function definitionIn(word: string): unknown {
  if (!/\.json$|\//i.test(word)) return word;
  const document = readJsonFile(word);
  if (document === undefined) throw misuse(`${word} is empty, or is not there.`, "Give the path of a JSON file.");
  return document;
}

async function finish<D>(
  run: UndertakingRun<unknown>,
  workspace: Workspace,
  kind: Kind<D>,
  { flags }: Invocation,
  policy: ProposalPolicy = "review",
  waiting?: string[],
): Promise<number> {
  return report(
    await watch(run, workspace, flags, policy, waiting, kind.show),
    workspace,
    flags,
    `${kind.name} resume ${run.id}`,
  );
}

/** `run FILE input…`. The product goes to stdout, and progress to stderr. */
export async function startUndertaking<D>(kind: Kind<D>, invocation: Invocation): Promise<number> {
  const {
    flags,
    words: [file = "", ...words],
  } = invocation;
  const definition = definitionIn(file) as D | string;
  const parts = words.at(-1) === "-" ? [words.slice(0, -1).join(" "), await readStdin()] : [words.join(" ")];
  const input = parts.filter(Boolean).join("\n\n");
  if (!input.trim())
    throw misuse("There is no input.", `Write fenceline ${kind.name} run FILE "text", or - to read it from stdin.`);
  return withEngine(invocation, async (engine) => {
    const workspace = await workspaceFor(engine, flags, "any");
    return finish(
      await kind.start(engine, workspace, definition, input, askedTerms(flags, engine)),
      workspace,
      kind,
      invocation,
    );
  });
}

/** `resume [id]`: by default the workspace's latest that is unfinished. */
export const resumeUndertaking = <D>(kind: Kind<D>, invocation: Invocation): Promise<number> =>
  withEngine(invocation, async (engine) => {
    const { flags, words } = invocation;
    const workspace = await earlierWorkspace(engine, flags, "any", false);
    const ours = (await engine.undertakings(workspace)).filter((one) => one.kind === kind.name);
    const found = ours.findLast(({ id, ending }) => (words[0] === undefined ? !ending : id === words[0]));
    if (!found)
      throw refusal(
        404,
        "nothing-to-resume",
        `The workspace ${workspace.name} has no unfinished ${kind.name}.`,
        "Name another with --workspace.",
      );
    const { questions, model } = askedTerms(flags, engine);
    const last = found.passages.at(-1);
    const waiting = last && (await (await workspace.conversation(last.worker)).pending()).map(({ id }) => id);
    const run = await kind.resume(engine, workspace, found.id, { questions, model });
    return finish(run, workspace, kind, invocation, flags.approve ? engine.settings.proposals : "review", waiting);
  });
