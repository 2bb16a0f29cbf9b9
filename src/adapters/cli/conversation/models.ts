import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { ModelCatalogEntry } from "../../../core/api.ts";
import { isRecord } from "../../../core/contracts/json.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { nodeFetch } from "../../net/node-fetch.ts";
import { PROVIDERS } from "../../providers/table.ts";
import { reasonOf } from "../../system/errors.ts";
import { catalogOf } from "../commands/models.ts";
import { configFile, readJsonFile } from "../config.ts";
import { paint, visibleLine } from "../terminal.ts";
import { columns, hang, wrap } from "../tui/layout.ts";
import { type Choice, matching } from "../tui/menu.ts";
import type { Block } from "../tui/ui.ts";
import { remark, spaced } from "../view/blocks.ts";
import type { Conversation } from "./conversation.ts";
import { localModels } from "./local-models.ts";

/** The catalog has no dates, so the version in a name, as in `claude-opus-4-5` or `gpt-4.1`, stands for its age. */
const versionOf = ({ model }: ModelCatalogEntry): number =>
  Number(/(?<![\d.])\d(?:[.-]\d)?(?![\dbx])/.exec(model)?.[0].replace("-", ".") ?? 0);

const newestFirst = (a: ModelCatalogEntry, b: ModelCatalogEntry): number =>
  a.provider.localeCompare(b.provider) || versionOf(b) - versionOf(a);

async function candidates({ engine, env }: Conversation): Promise<Choice<string>[]> {
  const [local, hosted] = await Promise.all([
    localModels(env, nodeFetch),
    catalogOf(engine, { availability: "configured" }),
  ]);
  const choice = (value: string, note: string): Choice<string> => ({
    label: visibleLine(value),
    note: visibleLine(note),
    value,
  });
  return [
    ...Object.keys(engine.settings.aliases).map((alias) => choice(alias, "your alias")),
    ...local.map(({ selector, server }) => choice(selector, server)),
    ...hosted
      .sort(newestFirst)
      .map(({ selector, limits }) => choice(selector, `${Math.round(limits.contextTokens / 1000)}k tokens`)),
  ];
}

const howToGetOne: Block = spaced((width) => {
  const hosted = PROVIDERS.filter(({ local }) => !local);
  const servers = PROVIDERS.filter(({ local }) => local).map(({ name }) => name);
  const keys = hosted.map(({ name, keyVariable = "" }): [string, string] => [name, paint("cyan", keyVariable)]);
  return [
    ...wrap("No key is set and no local model server answers. Set one of these, and start Fenceline again:", width),
    "",
    ...hang("  ", columns(keys, width - 2)),
    "",
    ...wrap(
      `Or start one of ${servers.join(", ")}, and type /model. Any other server takes --base-url and --model.`,
      width,
    ),
  ];
});

function saveAsDefault(path: string, model: string): void {
  const file = readJsonFile(path);
  const others = isRecord(file) ? file : {};
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, `${JSON.stringify({ ...others, model }, null, 2)}\n`, { mode: 0o600 });
  } catch (error) {
    throw refusal(
      400,
      "unwritable-file",
      `${path} cannot be written: ${reasonOf(error)}.`,
      "Set FENCELINE_MODEL instead.",
    );
  }
}

async function pick(conversation: Conversation): Promise<string | undefined> {
  const { ui } = conversation;
  const choices = await candidates(conversation);
  if (choices.length === 0) return void ui.print(howToGetOne);
  return ui.ask({
    title: `${paint("bold", "Choose a model")}  ${paint("dim", "from your keys and local servers")}`,
    placeholder: "Type to narrow, or any provider/name",
    choices: (typed) => matching(choices, typed),
    read: (typed) => ({ value: typed }),
  });
}

/** Makes `named`, or one that the user picks, the conversation's model. With no default yet, it offers to be that. */
export async function chooseModel(conversation: Conversation, named = ""): Promise<void> {
  const { ui, workspace, engine, env } = conversation;
  const [model, isFirst] = [named || (await pick(conversation)), !conversation.status.model];
  if (!model) return;
  await workspace.setPreferences({ ...(await workspace.preferences()), model });
  conversation.useModel(model);
  ui.print(remark(`The model is now ${model}.`));
  if (!isFirst || engine.settings.model) return;

  const path = configFile(env);
  const choices = [
    { label: "Yes", note: visibleLine(`saved in ${path}`), value: true },
    { label: "No", note: "only for this conversation", value: false },
  ];
  const title = paint("bold", "Use it from now on?");
  if (await ui.ask({ title, placeholder: "Pick with the arrows", choices: (typed) => matching(choices, typed) }))
    saveAsDefault(path, model);
}
