import type { UndoReport, Workspace } from "../../../core/api.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { clip, oneLine } from "../../../core/text/characters.ts";
import { conversationsOf } from "../branch.ts";
import { describeUndo } from "../commands/history.ts";
import { paint, visibleLine } from "../terminal.ts";
import { matching } from "../tui/menu.ts";
import { remark } from "../view/blocks.ts";
import type { Conversation } from "./conversation.ts";

/** Nothing branches off one that is: --continue would pass over a workspace whose `main` has had no task. */
const isUnused = async (workspace: Workspace): Promise<boolean> => (await workspace.loops()).length === 0;

function tell({ ui }: Conversation, report: UndoReport): void {
  for (const line of describeUndo(report)) ui.print(remark(line, line.startsWith("left alone") ? "yellow" : "dim"));
}

export async function undo(conversation: Conversation, after: string): Promise<void> {
  tell(conversation, await conversation.workspace.undo({ after: after || undefined }));
}

export async function fork(conversation: Conversation, name: string): Promise<void> {
  const { workspace, ui } = conversation;
  const exists = (await conversationsOf(workspace)).some((one) => one.name === name);
  if (!exists && (await isUnused(workspace))) return ui.print(remark("There is nothing to branch yet."));
  const next = await (exists ? workspace.conversation(name) : workspace.fork({ name: name || undefined }));
  await conversation.enter(next);
  const what = exists ? "" : ", a copy of the conversation on the same files";
  ui.print(remark(`Now in ${next.worker}${what}. /fork ${workspace.worker} goes back.`));
}

/** A conversation that remembers nothing, with the same preferences. */
async function blank(workspace: Workspace): Promise<Workspace> {
  const taken = new Set((await workspace.workers()).map(({ name }) => name));
  let number = 2;
  while (taken.has(`chat-${number}`)) number++;
  const next = await workspace.conversation(`chat-${number}`, { create: true });
  await next.setPreferences(await workspace.preferences());
  return next;
}

export async function startAfresh(conversation: Conversation): Promise<void> {
  const { workspace, ui } = conversation;
  if (await isUnused(workspace)) return ui.print(remark("This conversation is new already."));
  await conversation.enter(await blank(workspace));
  ui.print(remark(`A new conversation. /fork ${workspace.worker} goes back.`));
}

/** Goes back to just before a message: the files, the model's memory, and the message in the input. */
export async function rewind(conversation: Conversation, typed: string): Promise<void> {
  const { workspace, ui } = conversation;
  const loops = (await workspace.loops()).filter(({ prompts }) => prompts.length > 0);
  if (loops.length === 0) return ui.print(remark("There is nothing to rewind."));
  const choices = loops.toReversed().map(({ loop, prompts }) => ({
    label: `${loop}  ${visibleLine(clip(oneLine(prompts[0]?.text ?? ""), 200))}`,
    value: String(loop),
  }));
  const title = `${paint("bold", "Rewind to before which message?")}  ${paint("dim", "Files are put back too")}`;
  const number =
    typed || (await ui.ask({ title, placeholder: "Type to narrow", choices: (text) => matching(choices, text) }));
  if (!number) return;
  const target = loops.find(({ loop }) => String(loop) === number);
  if (!target) throw refusal(404, "no-such-message", `There is no message ${number}.`, "/rewind alone lists them.");

  const last = (await workspace.log()).findLast(({ loop }) => loop < target.loop);
  // The first turn of all is the engine's own look around, which writes no file.
  const after = last ? `${last.loop}/${last.turn}` : "1/1";
  tell(conversation, await workspace.undo({ after }));
  const next = last ? await workspace.fork({ after }) : await blank(workspace);
  await next.setPreferences(await workspace.preferences());
  await conversation.enter(next);
  ui.print(remark(`Rewound to before message ${number}. /fork ${workspace.worker} has the conversation as it was.`));
  ui.composer.text = target.prompts[0]?.text ?? "";
}
