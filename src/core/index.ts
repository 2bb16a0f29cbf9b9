import { unwrap } from "./contracts/result.ts";
import { Engine } from "./engine/engine.ts";
import type { ModelChoice } from "./models/routes.ts";
import type { Ports } from "./ports/host.ts";
import { readSettings } from "./settings/read.ts";
import type { SettingsInput } from "./settings/settings.ts";

export type { Matcher } from "../parser/index.ts";
export * from "./api.ts";
export { fail, ok } from "./contracts/result.ts";
export type { Branching, Position as CheckoutPosition } from "./ports/branching.ts";
export type { Connector, Page, PreparedRequest, RemoteIo, RemoteRequest } from "./ports/connector.ts";
export type {
  Call,
  CallTarget,
  Executor,
  Launcher,
  PreparedCall,
  Run as RunningCall,
  StreamIo,
} from "./ports/executor.ts";
export type { Attachment, Candidate as FamilyCandidate, Family } from "./ports/family.ts";
export type { FederationPort } from "./ports/federation.ts";
export type { Formats, LazyText } from "./ports/formats.ts";
export type { Git, GitStatus } from "./ports/git.ts";
export type { Disk, Kit, Ports } from "./ports/host.ts";
export type { Models } from "./ports/models.ts";
export type { Fault as SandboxFault, Produced, Program as SandboxProgram, Sandbox } from "./ports/sandbox.ts";
export type {
  Corpus,
  Found,
  Hit,
  Listing,
  Match,
  Query,
  Search,
  SearchLimits,
  Source as SearchSource,
  Totals,
} from "./ports/search.ts";
export type { System } from "./ports/system.ts";
export { SETTINGS } from "./settings/settings.ts";
export type { Interval } from "./text/intervals.ts";

/** An engine on ports of your own. */
export function createEngine({
  ports,
  model,
  settings,
}: {
  ports: Ports;
  model?: ModelChoice;
  settings?: SettingsInput;
}): Engine {
  return new Engine(ports, unwrap(readSettings(settings)), model);
}

/** The hooks, anchors, refusal codes and fixed limits of operator policy, as data. Loaded only when asked for. */
export const policyReference = (): Promise<typeof import("./policy/reference.ts")> => import("./policy/reference.ts");
