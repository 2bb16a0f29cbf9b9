import * as v from "valibot";
import type { Preferences, Settings, Workspace } from "../../../core/api.ts";
import { VERBS, type Verb } from "../../../core/functionality/definitions.ts";
import { EFFORTS } from "../../../core/ports/provider.ts";
import { ClientPolicy, Name, Path } from "../input.ts";
import { checkManagement, checkSelector, FAMILIES, grantOf, type Management } from "../narrowing.ts";
import { type Action, action, type Scene } from "./action.ts";

/** An endpoint's address and key are the operator's business. */
export const modelName = (model: Settings["model"]): string | null =>
  typeof model === "object" ? model.name : (model ?? null);

async function choices(thread: Workspace, { engine: { settings } }: Scene): Promise<object> {
  const { model, childModel, effort } = await thread.preferences();
  return {
    model: modelName(model ?? settings.model),
    childModel: modelName(childModel ?? settings.childModel),
    effort: effort ?? settings.effort,
  };
}

async function prefer(change: Preferences, thread: Workspace, scene: Scene): Promise<object> {
  checkSelector(change.model ?? change.childModel, scene.caller, scene.engine.settings);
  await thread.setPreferences({ ...(await thread.preferences()), ...change });
  return choices(thread, scene);
}

const choosing = action(
  "thread",
  "Gives the `model`, `childModel` and `effort` of the thread's next loop",
  {},
  (_, thread, scene) => choices(thread, scene),
);

const chooser = (role: "model" | "childModel"): Action =>
  action(
    "thread",
    `Sets the thread's \`${role}\`; null goes back to the server's`,
    { selector: v.nullable(Name) },
    ({ selector }, thread, scene) => prefer({ [role]: selector ?? undefined }, thread, scene),
  );

const VERB_FORMS: Record<Verb, [about: string, fields: v.ObjectEntries]> = {
  list: ["Gives each definition's origin and state", {}],
  discover: ["Gives candidates, and changes nothing", { query: v.optional(Path), source: v.optional(Path) }],
  add: [
    "Saves and enables a definition, whose schema `worker.families` gives",
    { alias: Name, definition: v.looseObject({}) },
  ],
  enable: ["Enables a definition, or tries it again", { alias: Name }],
  disable: ["Withdraws a definition, and keeps it", { alias: Name }],
  remove: ["Forgets a definition", { alias: Name }],
};

const managing = (family: string, verb: Verb): Action =>
  action("thread", ...VERB_FORMS[verb], async (input: Management["input"], thread, { caller, engine }) => {
    await checkManagement({ family, verb, input }, thread, caller, engine.settings);
    return thread.manage(family, verb, input, { capabilities: grantOf(caller) });
  });

export const WORKER_ACTIONS: Record<string, Action> = {
  "worker.model.get": choosing,
  "worker.model.set": chooser("model"),
  "worker.child.set": chooser("childModel"),
  "worker.effort.get": choosing,
  "worker.effort.set": action(
    "thread",
    "Sets the thread's `effort`; null goes back to the server's",
    { effort: v.nullable(v.picklist(EFFORTS)) },
    ({ effort }, thread, scene) => prefer({ effort: effort ?? undefined }, thread, scene),
  ),
  "worker.capabilities.get": action(
    "thread",
    "Gives each layer of policy over the thread, or over another `worker`, and the `effective` one",
    { worker: v.optional(Name) },
    ({ worker }, thread) => thread.capabilities(worker),
  ),
  "worker.capabilities.set": action(
    "thread",
    "Replaces the thread's own layer, and gives them all. The others still bind it",
    { policy: ClientPolicy },
    ({ policy }, thread) => thread.setCapabilities(policy),
  ),
  "worker.families": action(
    "thread",
    "Gives the `families` that there are here, with their definitions' schemas",
    {},
    async (_, thread) => ({
      families: await thread.families(),
    }),
  ),
  ...Object.fromEntries(
    FAMILIES.flatMap((family) => VERBS.map((verb) => [`worker.${family}.${verb}`, managing(family, verb)])),
  ),
};
