import { ok, refusal, unwrap } from "../contracts/result.ts";
import { type Definition, FLOW } from "../flows/definition.ts";
import { loadFlow } from "../flows/load.ts";
import { FlowPlay, type FlowPorts } from "../flows/play.ts";
import type { FlowDetails } from "../flows/registers.ts";
import type { PolicyNode } from "../policy/node.ts";
import { assetNamed, checkGeneration } from "../registries/assets.ts";
import type { Binding } from "../registries/entry.ts";
import { FAN_IN, fanIn } from "../registries/fan-in.ts";
import { registry } from "../registries/registry.ts";
import { leastOf } from "../undertakings/budget.ts";
import { Performance, type Play, type UndertakingOptions, type UndertakingRun } from "../undertakings/run.ts";
import type { Services } from "../workers/services.ts";
import { Workspace } from "../workspace/workspace.ts";
import type { Governance } from "./governance.ts";

/** All that a run of a flow follows from. `generation` is that of the package that carried it. */
interface Subject {
  flow: Definition;
  input: string;
  generation?: number;
}

function portsFor({ generation }: Subject, node: PolicyNode, { routes, settings }: Services): FlowPorts {
  const strategies = registry(FAN_IN, node, settings);
  return {
    models: routes,
    standing: generation === undefined ? undefined : () => checkGeneration(generation, node),
    fuse(strategy, ranked, used) {
      const entry = used ? strategies.replay(used as Binding) : strategies.select(strategy);
      if (!entry.ok) return entry;
      const merged = fanIn(entry.value, ranked);
      return merged.ok ? ok({ ...merged.value, entry: entry.value.binding }) : merged;
    },
  };
}

function perform(
  workspace: Workspace,
  node: PolicyNode,
  options: UndertakingOptions,
  opening?: Play<FlowDetails>["opening"],
): UndertakingRun<FlowDetails> {
  const handle = Workspace.handleOf(workspace);
  const play: Play<FlowDetails> = {
    kind: "flow",
    opening,
    async perform(stored, stage) {
      const subject = stored as Subject;
      const flow = loadFlow(subject.flow);
      return flow.ok
        ? new FlowPlay(flow.value, subject.input, stage, portsFor(subject, node, handle.services)).run()
        : flow;
    },
  };
  return new Performance(handle, play, options);
}

export async function startFlow(
  workspace: Workspace,
  given: unknown,
  input: string,
  options: UndertakingOptions,
  governance: Governance,
): Promise<UndertakingRun<FlowDetails>> {
  if (typeof input !== "string" || !input.trim()) throw refusal(400, "empty-prompt", "The flow's input is empty.");
  const [node, { services }] = [await governance.node(), Workspace.handleOf(workspace)];
  await node.catchUp();
  const {
    document = given,
    file,
    generation,
  } = typeof given === "string" ? unwrap(assetNamed("flow", FLOW, given, node, services.settings)) : {};
  const flow = unwrap(loadFlow(document, file));
  // What would fail at its step is refused now, before anything is paid for.
  for (const step of flow.steps) {
    if (step["step/kind"] === "fan-in") unwrap(registry(FAN_IN, node, services.settings).select(step.strategy));
    if (step["step/kind"] === "passage") unwrap(services.routes.pick(step.model ?? options.model));
  }
  const subject: Subject = { flow, input, generation };
  return perform(workspace, node, options, { name: flow["flow/id"], subject, limits: leastOf(flow.budget) });
}

export const resumeFlow = async (
  workspace: Workspace,
  id: string,
  options: UndertakingOptions,
  governance: Governance,
): Promise<UndertakingRun<FlowDetails>> => perform(workspace, await governance.node(), { ...options, id });
