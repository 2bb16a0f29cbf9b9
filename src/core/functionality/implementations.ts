import type { Kit } from "../ports/host.ts";
import { MEMBERS } from "./members.ts";
import { QUESTION } from "./question.ts";

/** What kind of code is behind each executor that is there before a worker adds any. */
export const implementationsIn = ({ executors, tools, families }: Kit): ReadonlyMap<string, string> =>
  new Map([
    ...executors.map(({ name }) => [name, "built-in"] as const),
    [QUESTION, "question"],
    ...[{ name: MEMBERS }, ...families].map(({ name }) => [name, "family-manager"] as const),
    ...tools.map(({ name }) => [name, "host-tool"] as const),
  ]);
