import * as v from "valibot";
import type { Engine, Workspace } from "../../../core/api.ts";
import type { Caller } from "../callers.ts";
import type { Places } from "../places.ts";
import { checked } from "../problems.ts";
import type { Runs } from "../runs.ts";

export interface Scene {
  engine: Engine;
  places: Places;
  runs: Runs;
  caller: Caller;
  /** Aborts when the client is gone. */
  signal: AbortSignal;
}

/** What an action is about: the server, the request's workspace, or its thread. */
interface Subjects {
  server: undefined;
  workspace: Workspace;
  thread: Workspace;
}

export interface Action {
  scope: keyof Subjects;
  about: string;
  schema: v.GenericSchema;
  isOperators?: boolean;
  /** Throws if the input does not fit. */
  prepare(input: unknown): (subject: Workspace | undefined, scene: Scene) => unknown;
}

/** Declares an action. Its fields are checked by the same schema that `discover` publishes. */
export function action<Scope extends keyof Subjects, const Fields extends v.ObjectEntries>(
  scope: Scope,
  about: string,
  fields: Fields,
  perform: (
    input: v.InferOutput<v.StrictObjectSchema<Fields, undefined>>,
    subject: Subjects[Scope],
    scene: Scene,
  ) => unknown,
): Action {
  const schema = v.strictObject(fields);
  return {
    scope,
    about,
    schema,
    prepare(given) {
      const input = checked(schema, given, "action", "The `discover` action gives every action's schema.");
      return (subject, scene) => perform(input, subject as Subjects[Scope], scene);
    },
  };
}

/** The same actions, refused to a tenant. */
export const forOperator = (actions: Record<string, Action>): Record<string, Action> =>
  Object.fromEntries(Object.entries(actions).map(([kind, one]) => [kind, { ...one, isOperators: true }]));

export const Limit = v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(1000)), 100);
