import type { Workspace } from "../../../core/api.ts";
import { parseJson } from "../../../core/contracts/json.ts";
import { FencelineError, refusal } from "../../../core/contracts/result.ts";
import { ModelCatalogQuery } from "../../../core/ports/catalog.ts";
import { jsonSchemaOf } from "../../../core/workspace/output.ts";
import type { Caller } from "../callers.ts";
import { Props } from "../input.ts";
import { forClient } from "../problems.ts";
import { custom, type Telling } from "../stream.ts";
import { type Action, action, type Scene } from "./action.ts";
import { HISTORY_ACTIONS } from "./history.ts";
import { POLICY_ACTIONS } from "./policy.ts";
import { THREAD_ACTIONS } from "./threads.ts";
import { UNDERTAKING_ACTIONS } from "./undertakings.ts";
import { modelName, WORKER_ACTIONS } from "./workers.ts";
import { WORKSPACE_ACTIONS } from "./workspaces.ts";

async function discover(): Promise<object> {
  const publish = async (schema: Action["schema"]): Promise<unknown> => parseJson((await jsonSchemaOf(schema)) ?? "");
  const actions = Object.entries(ACTIONS).map(async ([kind, { scope, about, schema }]) => [
    kind,
    { scope, about, input: await publish(schema) },
  ]);
  return { props: await publish(Props), actions: Object.fromEntries(await Promise.all(actions)) };
}

const ACTIONS: Record<string, Action> = {
  ping: action("server", "Does nothing", {}, () => ({})),
  discover: action("server", "Gives the JSON Schemas of a run's `props`, and of the `actions`", {}, discover),
  "providers.list": action(
    "server",
    "Gives the server's `model`, `childModel` and `aliases`",
    {},
    (_, __, { engine }) => {
      const { model, childModel, aliases } = engine.settings;
      return {
        model: modelName(model),
        childModel: modelName(childModel),
        aliases: Object.entries(aliases).map(([alias, spec]) => ({ alias, model: modelName(spec) })),
      };
    },
  ),
  "models.list": action(
    "server",
    "Gives a page of the known models, offline",
    ModelCatalogQuery.entries,
    (query, _, { engine }) => engine.models(query),
  ),
  ...POLICY_ACTIONS,
  ...WORKSPACE_ACTIONS,
  ...THREAD_ACTIONS,
  ...HISTORY_ACTIONS,
  ...WORKER_ACTIONS,
  ...UNDERTAKING_ACTIONS,
};

export interface Asked extends Pick<Action, "scope"> {
  kind: string;
  /** An action that fails still finishes its run. */
  on(subject: Workspace | undefined, scene: Omit<Scene, "signal">): Telling;
}

/** Throws unless there is such an action, the caller may ask for it, and its input fits. */
export function readAction({ kind, ...input }: NonNullable<Props["action"]>, caller: Caller): Asked {
  const named = Object.hasOwn(ACTIONS, kind) ? ACTIONS[kind] : undefined;
  if (!named) throw refusal(400, "unknown-action", `There is no action ${kind}.`, "The `discover` action lists them.");
  if (named.isOperators && caller !== "operator")
    throw refusal(403, "operator-only", `Only the server's operator can use ${kind}.`, "Use the server's own token.");
  const perform = named.prepare(input);
  return {
    kind,
    scope: named.scope,
    on: (subject, scene) => async (stream) => {
      let outcome: object;
      try {
        outcome = { kind, ok: true, result: await perform(subject, { ...scene, signal: stream.signal }) };
      } catch (error) {
        if (!(error instanceof FencelineError)) throw error;
        outcome = { kind, ok: false, problem: forClient(error.problem) };
      }
      await stream.send([custom("action.result", outcome)]);
      stream.finish({ result: outcome });
    },
  };
}
