import type { FlowDefinition } from "../../../core/api.ts";
import { isRecord } from "../../../core/contracts/json.ts";
import type { Invocation } from "../invocation.ts";
import { paint, say, visibleLine } from "../terminal.ts";
import { type Kind, resumeUndertaking, startUndertaking } from "../undertaking.ts";

const FLOW: Kind<FlowDefinition> = {
  name: "flow",
  start: (engine, ...rest) => engine.flow(...rest),
  resume: (engine, ...rest) => engine.resumeFlow(...rest),
  show({ key, value }) {
    const { parents, model, order, refused } = isRecord(value) ? value : {};
    const from = Array.isArray(parents) && parents.length > 0 && `from ${parents.join(", ")}`;
    const facts = [model, from, Array.isArray(order) && order.join(" > "), refused && `refused: ${refused}`];
    say(`  ${visibleLine(key)}  ${paint("dim", visibleLine(facts.filter(Boolean).join(", ")))}`);
  },
};

export const runFlow = (invocation: Invocation): Promise<number> => startUndertaking(FLOW, invocation);

export const resumeFlow = (invocation: Invocation): Promise<number> => resumeUndertaking(FLOW, invocation);
