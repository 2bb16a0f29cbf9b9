import { readFileSync } from "node:fs";
import type { FlowDefinition } from "fenceline";

export const example = (name: string): FlowDefinition =>
  JSON.parse(readFileSync(new URL(`../../examples/flows/${name}.json`, import.meta.url), "utf8"));

export const step = (kind: string, fields: object) => ({ "step/kind": kind, ...fields });

export const passage = (id: string, fields?: object) =>
  step("passage", { "step/id": id, prompt: `Do ${id}.`, ...fields });

export const finish = (product: string) => step("finish", { product });

export const flowOf = (steps: object[], rest?: object) =>
  ({ schema: "json-e-flow.v1", "flow/id": "test", steps, ...rest }) as FlowDefinition;
