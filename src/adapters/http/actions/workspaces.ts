import * as v from "valibot";
import type { Workspace } from "../../../core/api.ts";
import { WorkspaceSettings } from "../../../core/settings/workspace.ts";
import { ClientPolicy, Name, Path } from "../input.ts";
import { refuseReserved } from "../places.ts";
import { type Action, action, Limit, type Scene } from "./action.ts";

const OwnSettings = v.strictObject({ ...WorkspaceSettings.entries, capabilities: v.optional(ClientPolicy) });

async function describe({ name }: Workspace, { engine }: Scene): Promise<object> {
  const { holder: _holder, heldElsewhereUntil: _until, ...info } = { ...(await engine.describe(name)) };
  return info;
}

/** A fork remembers its source's prompts, so a text is given once. */
async function promptsOf(workspace: Workspace, limit: number): Promise<string[]> {
  const texts = new Set<string>();
  for (const { name, parent } of (await workspace.workers()).reverse()) {
    if (parent !== undefined || texts.size >= limit) continue;
    for (const { prompts } of (await workspace.loops(name)).reverse()) if (prompts[0]) texts.add(prompts[0].text);
  }
  return [...texts].slice(0, limit);
}

export const WORKSPACE_ACTIONS: Record<string, Action> = {
  "workspace.create": action(
    "server",
    "Creates a workspace, and describes it. A `root` of null gives it no files; `settings` can only tighten the server's",
    { name: v.optional(Name), root: v.nullish(Path), settings: v.optional(OwnSettings) },
    async (input, _, scene) => describe(await scene.places.create(scene.caller, input), scene),
  ),
  "workspace.list": action("server", "Gives the `workspaces` that the caller can reach", {}, async (_, __, scene) => ({
    workspaces: await scene.places.list(scene.caller),
  })),
  "workspace.attach": action(
    "workspace",
    "Describes the workspace. `rebind` binds it to the checkout that is at its root now",
    { rebind: v.optional(v.boolean()) },
    async ({ rebind }, workspace, scene) =>
      describe(rebind ? await scene.places.reopen(scene.caller, workspace.name, { rebind }) : workspace, scene),
  ),
  "workspace.rename": action(
    "workspace",
    "Renames the workspace, and describes it",
    { name: Name },
    async ({ name }, workspace, scene) => {
      refuseReserved(name);
      await workspace.rename(name);
      return describe(workspace, scene);
    },
  ),
  "workspace.workers": action("workspace", "Gives its `workers`, oldest first", {}, async (_, workspace) => ({
    workers: await workspace.workers(),
  })),
  "workspace.prompts": action(
    "workspace",
    "Gives the `prompts` that began its loops: the newest thread's first, and of those the latest",
    { limit: Limit },
    async ({ limit }, workspace) => ({ prompts: await promptsOf(workspace, limit) }),
  ),
};
