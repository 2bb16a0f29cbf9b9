import type { ProgramOptions, RunOptions, Settings, Workspace } from "../../core/api.ts";
import { admit, type CapabilityPolicy, intersection, isNoWider } from "../../core/authority/policy.ts";
import { type FencelineError, refusal, unwrap } from "../../core/contracts/result.ts";
import type { Verb } from "../../core/functionality/definitions.ts";
import { MEMBERS, modelMayDefine } from "../../core/functionality/members.ts";
import type { Caller } from "./callers.ts";
import type { Terms } from "./input.ts";

/** Their definitions start programs outside the sandbox, reach any folder or host, and read the server's variables. */
const HOST_FAMILIES = ["skills", "mcp", "agents"];
export const FAMILIES = [MEMBERS, ...HOST_FAMILIES];

const STRICTEST_FIRST = ["reject", "review", "accept"];
const NO_EXECUTION: CapabilityPolicy = { deny: [{ access: "execute" }] };
const NO_STEERING: CapabilityPolicy = { deny: [{ operation: "SEND", scheme: "worker" }] };

const denying = (runtimes: string[]): CapabilityPolicy => ({ deny: runtimes.map((runtime) => ({ runtime })) });

const tooWide = (detail: string, recovery: string): FencelineError => refusal(403, "wider-policy", detail, recovery);

export const grantOf = (caller: Caller): CapabilityPolicy =>
  caller === "operator" ? {} : (caller.capabilities ?? NO_EXECUTION);

/** A tenant approves its own model's proposals, so review cannot be what keeps that model from adding a tool. */
export const boundOf = (caller: Caller): CapabilityPolicy | undefined =>
  caller === "operator" ? undefined : intersection([grantOf(caller), denying(HOST_FAMILIES)]);

/** Whether the conversation's unfinished loop may do what the caller may not, as when someone else started it. */
async function outranks(conversation: Workspace, caller: Caller): Promise<boolean> {
  const bound = boundOf(caller);
  const loop = bound && (await conversation.loops()).at(-1);
  return bound !== undefined && loop?.status === 202 && !isNoWider(loop.capabilities ?? {}, bound);
}

/** An approval lends the loop's authority to whoever gives it, and its `body` is that caller's own write. */
export async function checkApprover(conversation: Workspace, caller: Caller): Promise<void> {
  if (await outranks(conversation, caller))
    throw tooWide(
      "The loop may do what this caller may not.",
      "Reject or cancel the interrupt, or leave it to whoever started the loop.",
    );
}

/** Carrying on a flow or a room lends its authority too. */
export function checkResumer(capabilities: CapabilityPolicy | undefined, caller: Caller): void {
  const bound = boundOf(caller);
  if (bound && !isNoWider(capabilities ?? {}, bound))
    throw tooWide("It may do what this caller may not.", "Leave it to whoever started it.");
}

/** Any other model would spend the operator's keys in a way that they did not offer. */
export function checkSelector(selector: string | null | undefined, caller: Caller, { model, aliases }: Settings): void {
  if (!selector || caller === "operator" || selector === model || Object.hasOwn(aliases, selector)) return;
  throw tooWide(`The model ${selector} is not offered to this caller.`, "`providers.list` gives those that are.");
}

/** A client's terms as a run's. The engine itself keeps the lesser of two limits, and every layer of policy. */
export function runOptions(terms: Terms, caller: Caller, settings: Settings): RunOptions {
  const { policy: { proposals, capabilities } = {}, selector, effort, openPaths } = terms;
  const { maxTurns, maxCostUsd, maxTokens, grant } = terms;
  if (proposals && STRICTEST_FIRST.indexOf(proposals) > STRICTEST_FIRST.indexOf(settings.proposals)) {
    const detail = `The server's policy on proposals is ${settings.proposals}, and a run cannot make it ${proposals}.`;
    throw tooWide(detail, "Leave policy.proposals out, or start the server with another --approve.");
  }
  for (const model of [selector, terms.childSelector]) checkSelector(model, caller, settings);
  const bound = boundOf(caller);
  return {
    ...{ proposals, maxTurns, maxCostUsd, maxTokens, grant, effort, openPaths },
    model: selector,
    capabilities: bound ? intersection([bound, capabilities ?? {}]) : capabilities,
  };
}

/**
 * Under `review` the client is the reviewer, so writing an operation is approving it. Definitions change only through
 * their own actions, which `checkManagement` sees.
 */
export async function programOptions(
  conversation: Workspace,
  caller: Caller,
  { proposals }: Settings,
): Promise<ProgramOptions> {
  const steering = (await outranks(conversation, caller)) ? NO_STEERING : {};
  return {
    proposals: proposals === "reject" ? "reject" : "accept",
    capabilities: intersection([grantOf(caller), denying(FAMILIES), steering]),
  };
}

export interface Management {
  family: string;
  verb: Verb;
  input: { definition?: unknown; source?: string };
}

/** Whatever brings something new within reach needs what a model would need to do the same. */
export async function checkManagement(
  { family, verb, input }: Management,
  conversation: Workspace,
  caller: Caller,
  settings: Settings,
): Promise<void> {
  if (verb === "list" || verb === "disable" || verb === "remove") return;
  if (caller !== "operator" && family !== MEMBERS && (verb === "add" || input.source !== undefined))
    throw tooWide(`Only the operator can bring in ${family} definitions.`, "Enable one that is listed.");
  if (family === MEMBERS && !modelMayDefine(input.definition, { ...settings, membersModelScope: "root" }).ok)
    throw tooWide("A client cannot make files outside the root members.", "Give a glob within the root.");
  if (verb !== "discover" && settings.proposals === "reject")
    throw tooWide("The server rejects whatever needs approval.", "Start it with another --approve.");

  const { effective: _effective, ...layers } = await conversation.capabilities();
  const demand = { operation: "EXEC", access: "execute", runtime: family, tool: verb } as const;
  unwrap(admit({ ...layers, loop: grantOf(caller) }, { ...demand, traits: ["web"] }));
}
