import * as v from "valibot";
import type { Environment } from "../system/programs.ts";
import type { Network } from "../web/options.ts";
import { HeaderMap } from "../web/request.ts";

const Text = v.pipe(v.string(), v.nonEmpty());

export const AgentDefinition = v.strictObject({
  /** What to call it, in place of the name on its card. */
  name: v.optional(Text),
  /** Checked once its variables are filled in. */
  url: Text,
  cardPath: v.optional(Text),
  headers: v.optional(HeaderMap),
});
export type AgentDefinition = v.InferOutput<typeof AgentDefinition>;

export interface AgentsOptions extends Network {
  env: Environment;
}
