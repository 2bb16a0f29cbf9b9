import * as v from "valibot";
import type { Undertaking, Workspace } from "../../../core/api.ts";
import { refusal } from "../../../core/contracts/result.ts";
import { Name, Terms } from "../input.ts";
import { checkResumer, runOptions } from "../narrowing.ts";
import { KINDS, type Kind } from "../runs.ts";
import { type Action, action, type Scene } from "./action.ts";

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
    "Gives its flows and rooms as `undertakings`, each with its `entries`, its `passages`, any `ending`, and whether it is `running`",
    {},
    async (_, workspace, { engine, runs }) => ({
      undertakings: (await engine.undertakings(workspace)).map(({ terms: _terms, ...shown }) => ({
        ...shown,
        running: runs.isUnderWay(workspace, shown.id),
      })),
    }),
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
