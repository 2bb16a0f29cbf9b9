import * as v from "valibot";
import type { Undertaking, Workspace } from "../../../core/api.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { Name, Terms } from "../input.ts";
import { checkResumer, runOptions } from "../narrowing.ts";
import { KINDS, type Kind } from "../runs.ts";
import { type Action, action, type Scene } from "./action.ts";
import { billsOf, loopOf, outlineOf, saidIn } from "./undertaking-views.ts";

const { openPaths: _paths, childSelector: _child, ...TERMS } = Terms.entries;

const Definition = v.union([Name, v.record(v.string(), v.unknown())]);

const starting = (kind: Kind, about: string): Action =>
  action(
    "workspace",
    `${about}, given whole or by its name in an active package, without following it. Gives its \`id\``,
    { [kind]: Definition, input: v.string(), id: v.optional(Name), ...TERMS },
    async (fields, workspace, { engine, runs, caller }) => {
      const {
        [kind]: definition,
        input,
        id,
        ...terms
      } = fields as Terms & Record<Kind, unknown> & { input: string; id?: string };
      // A definition names models and peers, and its templates run on the server's own thread.
      if (caller !== "operator" && typeof definition !== "string")
        throw refusal(
          403,
          "wider-policy",
          `Only the operator may give a ${kind} of their own.`,
          "Name one that an active package carries.",
        );
      const { openPaths: _none, ...options } = runOptions(terms, caller, engine.settings);
      if (id !== undefined && (await engine.undertakings(workspace)).some((one) => one.id === id))
        throw refusal(
          409,
          "name-taken",
          `There is already a flow or a room named ${id}.`,
          "Resume it, or choose another id.",
        );
      runs.tally.refuseIfFull();
      return {
        id: await runs.undertake(workspace, (watching) =>
          KINDS[kind].start(engine, workspace, definition, input, { ...options, ...watching, id }),
        ),
      };
    },
  );

async function named(id: string, workspace: Workspace, { engine }: Scene): Promise<Undertaking> {
  const found = (await engine.undertakings(workspace)).find((one) => one.id === id);
  if (!found) throw refusal(404, "not-found", `This workspace has no flow or room named ${id}.`);
  return found;
}

export const UNDERTAKING_ACTIONS: Record<string, Action> = {
  "flow.run": starting("flow", "Starts a `flow`"),
  "room.run": starting("room", "Opens a `room`"),
  "undertaking.list": action(
    "workspace",
    "Gives its flows and rooms as `undertakings`, each with its `state`, `entries`, `passages`, any `ending`, and whether it is `running`. With `brief`, nothing that was said",
    { brief: v.optional(v.boolean()) },
    async ({ brief }, workspace, scene) => ({
      undertakings: await Promise.all(
        (await scene.engine.undertakings(workspace)).map(async (one) => ({
          ...(await outlineOf(one, workspace, scene)),
          ...(!brief && { ...saidIn(one), elsewhere: one.elsewhere }),
        })),
      ),
    }),
  ),
  "undertaking.read": action(
    "workspace",
    "Gives the one with this `id`, with its `usage` and each passage's. With `after`, the number of entries that the client has, only later ones and no `subject`",
    { id: Name, after: v.optional(v.pipe(v.number(), v.integer(), v.minValue(0))) },
    async ({ id, after }, workspace, scene) => {
      const one = await named(id, workspace, scene);
      return { ...(await outlineOf(one, workspace, scene)), ...saidIn(one, after), ...(await billsOf(one, workspace)) };
    },
  ),
  "passage.read": action(
    "workspace",
    "Gives the `content` that the passage with this `key` made, in the flow or room with this `id`",
    { id: Name, key: Name },
    async ({ id, key }, workspace, scene) => {
      const passage = (await named(id, workspace, scene)).passages.find((one) => one.key === key);
      if (!passage) throw refusal(404, "not-found", `${id} has no passage ${key}.`);
      return { content: loopOf(key, await workspace.loops(passage.worker))?.content };
    },
  ),
  "undertaking.resume": action(
    "workspace",
    "Carries on the flow or room with this `id`",
    { id: Name },
    async ({ id }, workspace, scene) => {
      const undertaking = await named(id, workspace, scene);
      checkResumer(undertaking.terms.capabilities, scene.caller);
      await scene.runs.carryOn(workspace, undertaking);
      return { id };
    },
  ),
  "undertaking.cancel": action(
    "workspace",
    "Ends it, and gives its `status`",
    { id: Name },
    async ({ id }, workspace, scene) => ({
      status: await scene.runs.cancel(workspace, await named(id, workspace, scene)),
    }),
  ),
};
