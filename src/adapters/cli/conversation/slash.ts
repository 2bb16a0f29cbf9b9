import { billOf } from "../../../core/accounting/bill.ts";
import { describeBill } from "../../../core/accounting/describe.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { misuse } from "../flags.ts";
import { paint, visibleLine } from "../terminal.ts";
import { columns } from "../tui/layout.ts";
import type { Choice } from "../tui/menu.ts";
import { remark } from "../view/blocks.ts";
import { fork, rewind, startAfresh, undo } from "./branches.ts";
import type { Conversation } from "./conversation.ts";
import { manage } from "./families.ts";
import { chooseModel } from "./models.ts";

interface SlashCommand {
  words?: string;
  about: string;
  /** It changes nothing and asks nothing, so it may be used while the model works. */
  isPassive?: boolean;
  run(conversation: Conversation, words: string): Promise<void> | void;
}

const KEYS: [string, string][] = [
  ["Enter", "Send. While the model works, this steers it"],
  ["Alt-Enter, Ctrl-J", "A new line, as is \\ then Enter"],
  ["Up, Down", "Earlier messages"],
  ["Ctrl-C, Esc", "Cancel the work. A second Ctrl-C exits"],
  ["Ctrl-D", "Exit"],
];

function help({ ui }: Conversation): void {
  const commands = Object.entries(SLASH_COMMANDS).map(([name, { words = "", about }]): [string, string] => [
    `${paint("cyan", `/${name}`)} ${paint("dim", words)}`.trimEnd(),
    about,
  ]);
  ui.print((width) => [...columns(commands, width), "", ...columns(KEYS, width)]);
}

function cost(conversation: Conversation): void {
  const { requests } = conversation.status.bill;
  const byModel = new Map<string, typeof requests>();
  for (const request of requests) {
    const model = `${request.provider}/${request.model}`;
    byModel.set(model, [...(byModel.get(model) ?? []), request]);
  }
  if (byModel.size !== 1) byModel.set("In all", requests);
  const pairs = [...byModel].map(([name, some]): [string, string] => [visibleLine(name), describeBill(billOf(some))]);
  conversation.ui.print((width) => columns(pairs, width));
}

async function cancel({ workspace, ui }: Conversation): Promise<void> {
  const { state } = await workspace.standing();
  await workspace.cancel();
  ui.print(remark(state === "idle" ? "Nothing is unfinished." : "Cancelled."));
}

const family = (name: Parameters<typeof manage>[0], about: string): SlashCommand => ({
  words: "[verb …]",
  about,
  run: (conversation, words) => manage(name, conversation, words),
});

const SLASH_COMMANDS: Record<string, SlashCommand> = {
  help: { about: "List the commands and the keys", isPassive: true, run: help },
  model: { words: "[name]", about: "Choose the model", run: chooseModel },
  undo: { words: "[loop/turn]", about: "Put back the files that the last task wrote", run: undo },
  rewind: { words: "[number]", about: "Go back to before a message, files and all", run: rewind },
  fork: { words: "[name]", about: "Branch the conversation, or switch to a branch", run: fork },
  new: { about: "Start a conversation that remembers nothing", run: startAfresh },
  members: family("members", "See or change which files the model sees"),
  mcp: family("mcp", "See, add or switch MCP servers"),
  skills: family("skills", "See, add or switch skills"),
  cost: { about: "Show tokens and cost, by model", isPassive: true, run: cost },
  resume: { about: "Carry on a task that was stopped", run: (conversation) => conversation.resume() },
  cancel: { about: "End a task that was stopped", run: cancel },
  quit: { about: "Exit", isPassive: true, run: (conversation) => conversation.quit("asked") },
};

/** A message may start with a path, which has a second slash or a dot. */
const FORM = /^\/([a-z]+)(?:\s+(.*))?$/s;

export const isSlashCommand = (text: string): boolean => FORM.test(text.trimEnd());

export const suggestCommands = (text: string): Choice<string>[] =>
  Object.entries(SLASH_COMMANDS)
    .map(([name, { about }]) => ({ label: `/${name}`, note: about, value: `/${name}` }))
    .filter(({ value }) => text !== "" && value.startsWith(text));

export async function runSlashCommand(conversation: Conversation, text: string): Promise<void> {
  const [, name = "", words = ""] = FORM.exec(text.trimEnd()) ?? [];
  const command = Object.hasOwn(SLASH_COMMANDS, name) ? SLASH_COMMANDS[name] : undefined;
  if (!command)
    throw misuse(`There is no command /${name}.`, "/help lists them. To send it as a message, start with a space.");
  if (words && !command.words) throw misuse(`/${name} takes nothing after it.`);
  if (conversation.isWorking && !command.isPassive)
    throw refusal(409, "busy", `/${name} has to wait until the model is done.`, "Ctrl-C cancels its work.");
  await command.run(conversation, words);
}
