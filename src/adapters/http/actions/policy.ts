import * as v from "valibot";
import { type Action, action, forOperator } from "./action.ts";

/** They only look. To change policy takes an operator's key, which no token stands in for. */
export const POLICY_ACTIONS: Record<string, Action> = forOperator({
  "policy.inspect": action(
    "server",
    "Gives the decisive restriction and its source, and all policy that is in force",
    {},
    async (_, __, { engine }) => (await engine.policy()).inspect(),
  ),
  "policy.explain": action(
    "server",
    "Explains a setting, a fixed limit, a hook, a refusal code, or any ref or name. Default: the last refusal",
    { subject: v.optional(v.pipe(v.string(), v.maxLength(1000))) },
    async ({ subject }, _, { engine }) => (await engine.policy()).explain(subject),
  ),
  "policy.graph": action("server", "Gives policy as a `mermaid` flowchart", {}, async (_, __, { engine }) => ({
    mermaid: await (await engine.policy()).graph(),
  })),
  "policy.simulate": action(
    "server",
    "Gives the `changes` that a package, as its text or an installed name, would make to recorded decisions",
    { package: v.string() },
    async (input, _, { engine }) => (await engine.policy()).simulate(input.package),
  ),
});
